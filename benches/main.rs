//! `make bench`: costs as ratios to primitives measured in the same run. Each section runs in a process of its own,
//! so that the peak memory of its children is its own. Name sections as arguments to run only those.

mod primitives;
mod sessions;
#[path = "../protocols/tests/support/mod.rs"]
mod simulator;
#[path = "../tests/cli/support.rs"]
mod support;

use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

const SECTIONS: [(&str, fn()); 6] = [
    ("primitives", primitives::run),
    ("studies", sessions::studies),
    ("kernel", sessions::kernel),
    ("triples", sessions::triples),
    ("linkage", sessions::linkage),
    ("load", sessions::load),
];

struct Measured<T> {
    value: T,
    cpu: f64,
    wall: f64,
}

fn measure<T>(who: UsageWho, work: impl FnOnce() -> T) -> Measured<T> {
    let cpu = || {
        getrusage(who).map(|usage| (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6).unwrap()
    };
    let (before, started) = (cpu(), Instant::now());
    let value = std::hint::black_box(work());
    Measured { value, wall: started.elapsed().as_secs_f64(), cpu: cpu() - before }
}

/// Of the largest child so far.
fn peak_megabytes() -> f64 {
    getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() as f64 / if cfg!(target_os = "macos") { 1e6 } else { 976.6 }
}

fn header(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn main() {
    let asked: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (name, section) in
        SECTIONS.iter().filter(|(name, _)| asked.is_empty() || asked.iter().any(|asked| asked == name))
    {
        if asked.len() == 1 {
            section();
        } else {
            assert!(std::process::Command::new(std::env::current_exe().unwrap()).arg(name).status().unwrap().success());
        }
    }
}
