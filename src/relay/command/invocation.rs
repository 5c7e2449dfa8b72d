//! What starts a site's command.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::process::Command;

use crate::system::command::shell;

pub enum Invocation {
    /// A line for the shell.
    Shell(OsString),
    /// No shell sees these.
    Program {
        program: OsString,
        arguments: Vec<OsString>,
    },
}

impl Invocation {
    /// Has the binary `weft` serve one of its commands for a home on this machine.
    pub fn weft(weft: &Path, command: &str, home: &Path, streams: bool) -> Invocation {
        let mut home_option = OsString::from("--home=");
        home_option.push(home);
        let mut arguments = vec![command.into(), home_option];
        if streams {
            arguments.push("--stream".into());
        }
        Invocation::Program {
            program: weft.into(),
            arguments,
        }
    }

    pub(super) fn command(&self) -> Command {
        match self {
            Invocation::Shell(line) => shell(line),
            Invocation::Program { program, arguments } => {
                let mut command = Command::new(program);
                command.args(arguments);
                command
            }
        }
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Invocation::Shell(line) => write!(formatter, "{line:?}"),
            Invocation::Program { program, arguments } => {
                let words = std::iter::once(program).chain(arguments);
                formatter.debug_list().entries(words).finish()
            }
        }
    }
}
