//! Runs another program, so that neither it nor anything that it starts outlives the run. The
//! caller's thread does all the waiting, reading and writing, because there may be no other to have.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use std::{fs, mem, thread};

use super::cleanup::{self, Guard, Leftover};

/// How often we look for a program that has ended while a child of its own keeps its output open.
const TICK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Options<'a> {
    pub input: &'a [u8],
    /// Keep standard output apart from the log.
    pub separate_output: bool,
    pub timeout: Option<Duration>,
    /// Called many times a second while the program runs.
    pub on_tick: Option<&'a dyn Fn()>,
}

pub struct Finished {
    /// `None` when the time ran out.
    pub status: Option<ExitStatus>,
    pub output: Vec<u8>,
    pub log: Vec<u8>,
}

pub fn run(program: &duct::Expression, options: &Options) -> io::Result<Finished> {
    let (handle, guard, mut pipes) = start_patiently(program, options)?;
    let in_time = pipes.serve(handle.pids()[0], options);
    drop(guard);
    let status = handle.wait()?.status;
    pipes.outputs.iter_mut().try_for_each(Capture::read)?;
    let [log, output] = pipes.outputs.map(|capture| capture.bytes);
    Ok(Finished { status: in_time?.then_some(status), output, log })
}

/// The system is out of processes, descriptors or memory, and may have some when fewer programs run.
pub fn is_shortage(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EMFILE | libc::ENFILE | libc::ENOMEM))
}

/// How many programs the limit on open files lets us run at once.
pub fn most_at_once() -> usize {
    // Each run keeps two pipes and may open a file. Starting one takes a few more for a moment.
    const FOR_EACH: u64 = 3;
    const FOR_A_START: u64 = 10;
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the pointer is to a live `rlimit`.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    let open = fs::read_dir("/proc/self/fd").map_or(0, Iterator::count) as u64;
    (limit.rlim_cur.saturating_sub(open + FOR_A_START) / FOR_EACH).max(1) as usize
}

/// `signal 11, SIGSEGV`, when a signal ended the program, or the command of a shell script.
pub fn fatal_signal(status: ExitStatus) -> Option<String> {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGTERM};
    let in_script = status.code().map(|code| code - 128);
    let crashes = [SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGTERM];
    let signal = status.signal().or(in_script.filter(|signal| crashes.contains(signal)))?;
    let name = signal_hook::low_level::signal_name(signal).map(|name| format!(", {name}"));
    Some(format!("signal {signal}{}", name.unwrap_or_default()))
}

type Started<'a> = (duct::Handle, Guard, Pipes<'a>);

/// A thread or a process that has just ended still counts against `ulimit -u` for a moment.
fn start_patiently<'a>(program: &duct::Expression, options: &Options<'a>) -> io::Result<Started<'a>> {
    for pause in [1, 10, 100] {
        match start(program, options) {
            Err(error) if is_shortage(&error) => thread::sleep(Duration::from_millis(pause)),
            outcome => return outcome,
        }
    }
    start(program, options)
}

fn start<'a>(program: &duct::Expression, options: &Options<'a>) -> io::Result<Started<'a>> {
    let ((handle, pipes), guard) = cleanup::track(|| {
        let ((stdin, input), (log, stderr)) = (io::pipe()?, io::pipe()?);
        let (output, stdout) = match options.separate_output {
            true => io::pipe().map(|(output, stdout)| (Some(output), stdout))?,
            false => (None, stderr.try_clone()?),
        };
        let outputs = [Some(log), output].map(|pipe| Capture { pipe, bytes: Vec::new() });
        let pipes = Pipes { input: Some(input), unsent: options.input, outputs };
        for descriptor in pipes.descriptors() {
            // SAFETY: the command takes an integer, and fails harmlessly on the -1 of a missing pipe.
            unsafe { libc::fcntl(descriptor, libc::F_SETFL, libc::O_NONBLOCK) };
        }
        // SAFETY: restores the default. Were SIGCHLD ignored, exit statuses would be thrown away.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        // A group of its own, because ptxas is often a script around the real one.
        let handle = (program.stdin_file(stdin).stdout_file(stdout).stderr_file(stderr).unchecked())
            .before_spawn(|command| {
                // SAFETY: the hook makes one system call, which is safe between `fork` and `exec`.
                unsafe { command.process_group(0).pre_exec(die_with_parent) };
                Ok(())
            })
            .start()?;
        let group = Leftover::ProcessGroup(handle.pids()[0] as libc::pid_t);
        Ok(((handle, pipes), group))
    })?;
    Ok((handle, guard, pipes))
}

/// For the signals that we cannot catch.
fn die_with_parent() -> io::Result<()> {
    // SAFETY: this request takes one integer.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
    Ok(())
}

/// Our ends of a program's pipes. None of them blocks, and each is dropped once it is done with.
struct Pipes<'a> {
    input: Option<PipeWriter>,
    unsent: &'a [u8],
    outputs: [Capture; 2],
}

impl Pipes<'_> {
    fn descriptors(&self) -> [RawFd; 3] {
        let [log, output] =
            self.outputs.each_ref().map(|capture| capture.pipe.as_ref().map(AsRawFd::as_raw_fd));
        [self.input.as_ref().map(AsRawFd::as_raw_fd), log, output].map(|descriptor| descriptor.unwrap_or(-1))
    }

    /// Feeds the program and reads from it until it ends. Returns whether that was in time.
    fn serve(&mut self, program: u32, options: &Options) -> io::Result<bool> {
        let mut spent = Duration::ZERO;
        loop {
            let start = Instant::now();
            self.write();
            self.outputs.iter_mut().try_for_each(Capture::read)?;
            let is_closed = self.descriptors() == [-1; 3];
            if has_ended(program, is_closed && options.timeout.is_none())? {
                return Ok(true);
            }
            if options.timeout.is_some_and(|timeout| spent >= timeout) {
                return Ok(false);
            }
            options.on_tick.inspect(|on_tick| on_tick());
            self.wait(if is_closed { Duration::from_millis(1) } else { TICK });
            // A much longer step means that we were suspended, and the program with us.
            spent += start.elapsed().min(4 * TICK);
        }
    }

    fn write(&mut self) {
        let Some(pipe) = &mut self.input else { return };
        match pipe.write(self.unsent) {
            Ok(count) => self.unsent = &self.unsent[count..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            // The program has stopped reading, and its status will say what it thinks.
            Err(_) => self.unsent = &[],
        }
        self.input.take_if(|_| self.unsent.is_empty());
    }

    fn wait(&self, longest: Duration) {
        let events = libc::POLLIN | libc::POLLOUT;
        let mut watched = self.descriptors().map(|fd| libc::pollfd { fd, events, revents: 0 });
        // SAFETY: the array has that length, and a descriptor of -1 is skipped.
        unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, longest.as_millis() as _) };
    }
}

struct Capture {
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl Capture {
    /// Reads what is there, but no more than a pipe can hold, so that a flood cannot stop the clock.
    fn read(&mut self) -> io::Result<()> {
        const MOST: usize = 1 << 20;
        let Some(pipe) = &self.pipe else { return Ok(()) };
        match pipe.take(MOST as u64).read_to_end(&mut self.bytes) {
            Ok(count) if count < MOST => self.pipe = None,
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
        Ok(())
    }
}

/// The program is left unreaped, so that its number still names its group.
fn has_ended(program: u32, wait: bool) -> io::Result<bool> {
    let flags = libc::WEXITED | libc::WNOWAIT | if wait { 0 } else { libc::WNOHANG };
    // SAFETY: zeros are a valid `siginfo_t`, the call writes to nothing else, and it sets the pid or
    // leaves it zero.
    let pid = unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        (libc::waitid(libc::P_PID, program, &mut info, flags) == 0).then(|| info.si_pid())
    };
    match pid.ok_or_else(io::Error::last_os_error) {
        Err(error) if error.kind() == ErrorKind::Interrupted => Ok(false),
        outcome => outcome.map(|pid| pid != 0),
    }
}
