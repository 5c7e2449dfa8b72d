//! A site's running command. Threads write its input and read its output, so that it can't hold up the relay.

use std::io::{self, ErrorKind, Read, Write};
use std::process::{Child, ChildStderr, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::printed::{Tail, harmless};
use crate::relay::watch::Notice;

/// What a site's widened pipe holds.
const CHUNK_BYTES: usize = 1 << 20;
/// A command that prints without end must wait for the relay, and not fill its memory.
const QUEUED_CHUNKS: usize = 16;
/// For the last words of a command that has failed. A process that it left behind may hold stderr open for ever.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// For a command to log out once its input has ended. Its last response is in hand by then.
const TIME_TO_END: Duration = Duration::from_secs(5);
/// Short beside a turn, since a process may be awaited after each.
const POLL_INTERVAL: Duration = Duration::from_micros(250);

/// Every command that this process has started and not yet ended.
static RUNNING: Mutex<Vec<Weak<Mutex<Child>>>> = Mutex::new(Vec::new());

/// Kills every site's command, and ends this process as a failure.
pub fn exit_with_commands() -> ! {
    // It stays locked, so that no command is started in the place of one that was killed.
    let running = lock(&RUNNING);
    for child in running.iter().filter_map(Weak::upgrade) {
        kill(&child);
    }
    std::process::exit(1)
}

/// Without its end. A request is shared, since it may be repeated and is megabytes long.
type Line = Arc<Vec<u8>>;

/// When it is dropped, it gets time to end by itself.
pub struct Process {
    child: Arc<Mutex<Child>>,
    stdin: Option<Sender<Line>>,
    stdout: Receiver<Vec<u8>>,
    stderr: Stderr,
}

struct Stderr {
    tail: Arc<Mutex<Tail>>,
    /// Nothing is sent; it disconnects when stderr closes.
    open: Receiver<()>,
}

impl Process {
    pub fn start(mut command: Command, notify: fn(Notice)) -> io::Result<Process> {
        let mut running = lock(&RUNNING);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (chunks, stdout) = sync_channel(QUEUED_CHUNKS);
        read_in_thread(child.stdout.take(), move |bytes| {
            chunks.send(bytes.to_vec()).is_ok()
        })?;
        let stderr = Stderr::follow(child.stderr.take(), notify)?;
        let stdin = Some(write_in_thread(child.stdin.take())?);
        let child = Arc::new(Mutex::new(child));
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&child));
        Ok(Process {
            child,
            stdin,
            stdout,
            stderr,
        })
    }

    pub fn send_line(&mut self, line: &Line) {
        // A command that doesn't take its request says why in its output.
        self.stdin
            .take_if(|stdin| stdin.send(Arc::clone(line)).is_err());
    }

    pub fn takes_input(&self) -> bool {
        self.stdin.is_some()
    }

    pub fn end_input(&mut self) {
        self.stdin = None;
    }

    /// The next part of stdout.
    pub fn read(&self, patience: Duration) -> Result<Vec<u8>, RecvTimeoutError> {
        self.stdout.recv_timeout(patience)
    }

    pub fn stderr(&self) -> Tail {
        lock(&self.stderr.tail).clone()
    }

    /// Returns the end of its stderr.
    pub fn kill(mut self) -> Tail {
        self.end_input();
        let _closed_or_late = self.stderr.open.recv_timeout(LAST_WORDS);
        kill(&self.child);
        self.stderr()
    }

    fn is_running(&self) -> bool {
        matches!(lock(&self.child).try_wait(), Ok(None))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end_input();
        let deadline = Instant::now() + TIME_TO_END;
        while self.is_running() && Instant::now() < deadline {
            std::thread::sleep(POLL_INTERVAL);
        }
        kill(&self.child);
    }
}

impl Stderr {
    fn follow(pipe: Option<ChildStderr>, notify: fn(Notice)) -> io::Result<Stderr> {
        let (opened, open) = channel();
        let tail = Arc::new(Mutex::new(Tail::default()));
        let shared_tail = Arc::clone(&tail);
        read_in_thread(pipe, move |bytes| {
            let _held_until_the_end = &opened;
            lock(&shared_tail).push(bytes);
            notify(Notice::Stderr(&harmless(bytes)));
            true
        })?;
        Ok(Stderr { tail, open })
    }
}

/// Does nothing to a child that has ended.
fn kill(child: &Mutex<Child>) {
    let mut child = lock(child);
    // There is nothing to do about a process that can't be killed.
    let _ = child.kill().and_then(|()| child.wait());
}

/// Nothing that is locked here can be left half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The pipe closes once the sender is dropped and all is written, or when a write fails.
fn write_in_thread(pipe: Option<ChildStdin>) -> io::Result<Sender<Line>> {
    let mut pipe = pipe.ok_or(ErrorKind::BrokenPipe)?;
    let (sender, lines) = channel::<Line>();
    let write = move || {
        lines.into_iter().try_for_each(|line| {
            pipe.write_all(&line)?;
            pipe.write_all(b"\n")
        })
    };
    std::thread::Builder::new().spawn(write)?;
    Ok(sender)
}

/// Hands what comes from a pipe to `take`, until the pipe closes or `take` returns false.
fn read_in_thread(
    pipe: Option<impl Read + Send + 'static>,
    mut take: impl FnMut(&[u8]) -> bool + Send + 'static,
) -> io::Result<()> {
    let mut pipe = pipe.ok_or(ErrorKind::BrokenPipe)?;
    let read = move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            match pipe.read(&mut buffer) {
                Ok(count) if count > 0 && take(&buffer[..count]) => {}
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    };
    std::thread::Builder::new().spawn(read).map(drop)
}
