//! The inside of a child process: it limits itself, and then runs one script after another.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::{Arc, Barrier, Mutex, PoisonError};
use std::time::Duration;
use std::{env, process, thread};

use cpu_time::ProcessTime;
use hookferry_domain::transformation::{MAX_PROCESSOR_TIME, Ran, Script};

use crate::{CHILD_ARGUMENT, engine, frames};

/// The exit code of a child that ended itself because its script would not stop.
pub(crate) const OUT_OF_TIME: i32 = 3;

const WATCH_EVERY: Duration = Duration::from_millis(20);

pub fn is_this_process() -> bool {
    env::args_os().skip(1).eq([CHILD_ARGUMENT])
}

/// Returns when the parent closes the pipe, as it also does by dying.
pub fn serve() -> io::Result<()> {
    let watchdog = Watchdog::start()?;
    #[cfg(unix)]
    limit_resources()?;
    let (mut scripts, mut answers) = (io::stdin().lock(), BufWriter::new(io::stdout().lock()));
    frames::write(&mut answers, &"ready")?;
    loop {
        answers.flush()?;
        let script: Script = match frames::read(&mut scripts) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            script => script?,
        };
        frames::write(&mut answers, &watchdog.watch(&script))?;
    }
}

/// The engine offers a script no files or sockets and counts its memory. These limits are for an
/// engine that has a bug.
#[cfg(unix)]
fn limit_resources() -> io::Result<()> {
    use rlimit::Resource;

    // On top of what is mapped already, because the allocator reserves far more than it uses.
    const MORE_ADDRESS_SPACE: u64 = 256 << 20;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mapped = status.lines().find_map(|line| line.strip_prefix("VmSize:")?.strip_suffix("kB"));
    if let Some(kib) = mapped.and_then(|kib| kib.trim().parse::<u64>().ok()) {
        let most = (kib * 1024 + MORE_ADDRESS_SPACE).min(Resource::AS.get_soft()?);
        Resource::AS.set(most, most)?;
    }
    [Resource::CORE, Resource::FSIZE, Resource::NOFILE, Resource::NPROC]
        .iter()
        .try_for_each(|resource| resource.set(0, 0))
}

/// Ends the process when a script is far past its time. The engine looks at the clock only between
/// steps, and one built-in function can take seconds.
struct Watchdog {
    thread: thread::Thread,
    /// While a script runs: the processor time that the process may have used by its end.
    deadline: Arc<Mutex<Option<Duration>>>,
}

impl Watchdog {
    /// Returns once the thread runs, which then needs nothing that the limits take away.
    fn start() -> io::Result<Self> {
        let (deadline, started) = (Arc::new(Mutex::new(None)), Arc::new(Barrier::new(2)));
        let (watched, has_started) = (deadline.clone(), started.clone());
        let thread = thread::Builder::new().spawn(move || {
            has_started.wait();
            loop {
                let deadline = *watched.lock().unwrap_or_else(PoisonError::into_inner);
                match deadline {
                    Some(deadline) if time_used() > deadline => process::exit(OUT_OF_TIME),
                    Some(_) => thread::sleep(WATCH_EVERY),
                    None => thread::park(),
                }
            }
        })?;
        started.wait();
        Ok(Self { thread: thread.thread().clone(), deadline })
    }

    fn watch(&self, script: &Script) -> Ran {
        // Reading a large argument and writing it back is not the script's own time.
        let quarter_mibs =
            script.input.as_ref().map_or(0, |input| input.argument.text().len() >> 18);
        self.set(Some(time_used() + MAX_PROCESSOR_TIME * (2 + quarter_mibs as u32)));
        self.thread.unpark();
        let ran = engine::run(script);
        self.set(None);
        ran
    }

    fn set(&self, deadline: Option<Duration>) {
        *self.deadline.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
    }
}

fn time_used() -> Duration {
    ProcessTime::now().as_duration()
}
