//! The binary, driven as an outside program would.

mod analysts;
#[cfg(unix)]
mod anchor;
mod budget;
mod charter;
mod commands;
mod compute;
mod conduct;
mod costs;
#[cfg(target_os = "linux")]
mod crashes;
mod doctor;
mod formula;
mod groups;
#[cfg(target_os = "linux")]
mod hostile;
mod kept;
mod linkage;
mod load;
mod methods;
mod ordering;
mod overlaps;
mod oversight;
mod predict;
mod psi;
mod recovery;
mod relay;
mod reports;
mod retries;
mod rotation;
mod scale;
#[cfg(unix)]
mod sealing;
mod sessions;
mod studies;
mod subsets;
mod support;
mod training;
mod upgrade;
mod vectors;
