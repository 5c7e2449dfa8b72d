//! A site that is reached through a command, such as ssh.

mod exchange;
mod invocation;
mod printed;
mod process;

pub use exchange::SiteCommand;
pub use invocation::Invocation;
pub use printed::Tail;
pub use process::exit_with_commands;
