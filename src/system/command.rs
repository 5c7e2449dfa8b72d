//! Runs a line for the shell to its end, within limits of time and output.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

const MAX_STDERR_BYTES: u64 = 1 << 12;
const POLL_INTERVAL: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub stdout_bytes: u64,
}

#[derive(Debug)]
pub struct Failure {
    /// It holds nothing that the command printed.
    pub cause: String,
    pub stderr: String,
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Failure {
        Failure::new(format!("can't be run: {cause}"))
    }
}

/// Who reads an error.
#[derive(Clone, Copy)]
pub enum Audience {
    Custodian,
    /// A caller of `step` is not to know what a command printed, which may name paths and hosts.
    Anyone,
}

impl Failure {
    /// As the end of a sentence about the command.
    pub fn told_to(&self, audience: Audience) -> String {
        let Failure { cause, stderr } = self;
        match audience {
            Audience::Custodian if stderr.is_empty() => cause.clone(),
            Audience::Custodian => format!("{cause}: {stderr}"),
            Audience::Anyone => {
                format!("{cause}; nothing was lost, and `weft doctor` there shows more")
            }
        }
    }

    fn new(cause: String) -> Failure {
        Failure {
            cause,
            stderr: String::new(),
        }
    }
}

#[cfg(not(windows))]
pub fn shell(line: &OsStr) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(line);
    command
}

/// cmd doesn't undo the usual escapes of an argument. With `/S` it takes all between the outer quotes as it is.
#[cfg(windows)]
pub fn shell(line: &OsStr) -> Command {
    use std::os::windows::process::CommandExt;
    let mut quoted = std::ffi::OsString::from("\"");
    quoted.push(line);
    quoted.push("\"");
    let mut command = Command::new("cmd");
    command.args(["/S", "/C"]).raw_arg(quoted);
    command
}

/// Returns its stdout. It starts in the root folder, so that it does the same wherever weft was started.
pub fn run(line: &str, input: Vec<u8>, limits: Limits) -> Result<Vec<u8>, Failure> {
    let mut command = shell(line.as_ref());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let (status, stdout, stderr) =
        converse(&mut child, input, limits).inspect_err(|_| kill(&mut child))?;
    let cause = if stdout.len() as u64 > limits.stdout_bytes {
        format!("printed more than {} bytes", limits.stdout_bytes)
    } else if !status.success() {
        format!("failed ({status})")
    } else {
        return Ok(stdout);
    };
    let stderr = String::from_utf8_lossy(&stderr).trim().into();
    Err(Failure { cause, stderr })
}

/// Its status, stdout and stderr. After an error the child has not been waited for.
fn converse(
    child: &mut Child,
    input: Vec<u8>,
    limits: Limits,
) -> Result<(ExitStatus, Vec<u8>, Vec<u8>), Failure> {
    let deadline = Instant::now() + limits.time;
    let mut stdin = piped(child.stdin.take())?;
    // A command that doesn't take its input says so by its status.
    Builder::new().spawn(move || stdin.write_all(&input))?;
    let stdout = read_start(piped(child.stdout.take())?, limits.stdout_bytes + 1)?;
    let stderr = read_start(piped(child.stderr.take())?, MAX_STDERR_BYTES)?;
    while Instant::now() < deadline {
        if stdout.is_finished()
            && stderr.is_finished()
            && let Some(status) = child.try_wait()?
        {
            let [stdout, stderr] = [stdout, stderr].map(|it| it.join().unwrap_or_default());
            return Ok((status, stdout, stderr));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Err(Failure::new(format!(
        "did not end within {:?}",
        limits.time
    )))
}

fn piped<T>(pipe: Option<T>) -> io::Result<T> {
    pipe.ok_or(io::ErrorKind::BrokenPipe.into())
}

/// The rest is read and dropped, so that the command is not held up. A pipe that fails has ended.
fn read_start(mut pipe: impl Read + Send + 'static, bytes: u64) -> io::Result<JoinHandle<Vec<u8>>> {
    Builder::new().spawn(move || {
        let mut start = Vec::new();
        pipe.by_ref().take(bytes).read_to_end(&mut start).ok();
        io::copy(&mut pipe, &mut io::sink()).ok();
        start
    })
}

/// With all that its shell has started. There is nothing to do about a process that can't be killed.
fn kill(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        kill_process_group(Pid::from_child(child), Signal::KILL).ok();
    }
    child.kill().and_then(|()| child.wait()).ok();
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits {
        time: Duration::from_secs(600),
        stdout_bytes: 1 << 20,
    };

    #[test]
    fn more_than_a_pipe_holds_goes_in_and_out_up_to_the_limit() {
        let input = vec![7; 1 << 20];
        assert!(run("cat", input.clone(), LIMITS).unwrap() == input);
        let failure = run("cat; echo", input, LIMITS).unwrap_err();
        assert_eq!(failure.cause, "printed more than 1048576 bytes");
    }

    #[test]
    fn a_command_that_hangs_or_leaves_its_output_open_is_given_up() {
        let time = Duration::from_millis(20);
        for line in ["sleep 3600", "sleep 3600 &"] {
            let failure = run(line, Vec::new(), Limits { time, ..LIMITS }).unwrap_err();
            assert_eq!(failure.cause, "did not end within 20ms");
        }
    }
}
