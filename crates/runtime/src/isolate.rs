//! Runs work in a forked process, so that a crash, a hang or a lack of memory ends only that.
//!
//! The child reports over a pipe, one JSON [`Message`] a line.

use crate::memory::{address_space_limit, total_memory};
use crate::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::ffi::c_void;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// What a run is busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Building,
    Loading,
    /// Making or reading the inputs.
    Filling,
    /// The code being measured; `run` counts from 1.
    Running {
        run: u32,
        of: u32,
    },
    Metering,
    /// The user's C, for the judge.
    Reference,
    /// The user's C in higher precision.
    Wide,
    Comparing,
    Writing,
}

impl Stage {
    /// Whether the kernel runs in it, in some form, so that it might never end.
    fn may_hang(self) -> bool {
        matches!(self, Self::Running { .. } | Self::Reference | Self::Wide)
    }
}

/// How isolated work came to its end.
#[derive(Clone, Debug, PartialEq)]
pub enum Ended<T> {
    Finished(T),
    /// It called [`fault`].
    Fault {
        site: i32,
        detail: i64,
    },
    Signal(i32),
    /// It called C's `exit`, with this status.
    Exited(i32),
    TimedOut,
}

#[derive(Serialize, Deserialize)]
enum Message<T> {
    Stage(Stage),
    Fault { site: i32, detail: i64 },
    Done(Result<T>),
}

/// Set only in a child.
static TO_PARENT: Mutex<Option<PipeWriter>> = Mutex::new(None);
/// Held while the parent has a pipe's writing end, which must not leak into another thread's child.
static FORKING: Mutex<()> = Mutex::new(());

/// Runs `work` in a child: a process that has started OpenMP or a driver cannot fork one that uses it.
pub(crate) fn apart<T: Serialize + DeserializeOwned>(what: &str, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    match isolate(None, &mut |_| {}, work)? {
        Ended::Finished(result) => Ok(result),
        Ended::Signal(signal) => Err(Error::Internal(format!("{what} was stopped by signal {signal}"))),
        _ => Err(Error::Internal(format!("{what} ended without an answer"))),
    }
}

/// Runs `work` in a child process, on a very large stack. `progress` hears of each [`Stage`] that it enters;
/// `timeout` limits each stage in which a kernel runs. `T` travels as JSON, so its floats must be finite.
///
/// The child is a copy of a process that may have other threads: `work` must not wait for a lock that one of them
/// could hold. That rules out Rust's standard streams, `std::thread` and a nested `isolate`.
pub fn isolate<T: Serialize + DeserializeOwned>(
    timeout: Option<Duration>,
    progress: &mut dyn FnMut(Stage),
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<Ended<T>> {
    let failed = |cause: io::Error| Error::Internal(format!("cannot run the kernel's process: {cause}"));
    let parent = std::process::id();
    let forking = lock(&FORKING);
    let (reader, writer) = io::pipe().map_err(failed)?;
    // SAFETY: the child runs only `work`, under the rule above, and leaves by `_exit`.
    let mut child = match unsafe { libc::fork() } {
        -1 => return Err(failed(io::Error::last_os_error())),
        0 => {
            drop(reader);
            be_the_child(parent, writer, work)
        }
        id => Child(Some(id)),
    };
    drop((writer, forking));

    let (mut reader, mut line, mut limit) = (BufReader::new(reader), Vec::new(), None);
    loop {
        if let Some(limit) = limit
            && reader.buffer().is_empty()
            && !readable_within(reader.get_ref(), limit)
        {
            return Ok(Ended::TimedOut);
        }
        line.clear();
        reader.read_until(b'\n', &mut line).map_err(failed)?;
        if !line.ends_with(b"\n") {
            return Ok(child.wait());
        }
        match serde_json::from_slice(&line).map_err(|cause| failed(cause.into()))? {
            Message::Stage(stage) => {
                limit = timeout.filter(|_| stage.may_hang());
                progress(stage);
            }
            Message::Fault { site, detail } => return Ok(Ended::Fault { site, detail }),
            Message::Done(result) => return result.map(Ended::Finished),
        }
    }
}

/// Makes a write beyond `ulimit -f` fail as on a full disk, here and in all children, instead of ending the process.
pub fn survive_file_limits() {
    // SAFETY: it installs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

/// For isolated work within another's program: it prints nothing, runs none of that program's signal handlers, and
/// keeps none of its files or sockets open.
pub(crate) fn leave_the_host() {
    let Some(kept) = lock(&TO_PARENT).as_ref().map(AsRawFd::as_raw_fd) else { return };
    let listed = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // SAFETY: they change only this child, which never returns to the code that owns the files.
    unsafe {
        let nowhere = libc::open(c"/dev/null".as_ptr(), libc::O_RDWR);
        open.into_iter().filter(|&file| file != kept).for_each(|file| _ = libc::dup2(nowhere, file));
        for signal in 1..32 {
            if libc::signal(signal, libc::SIG_IGN) != libc::SIG_IGN {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
    }
}

/// Tells the parent what isolated work is about to do.
pub(crate) fn enter(stage: Stage) {
    drop(send(&Message::<()>::Stage(stage)));
}

/// Ends isolated work with [`Ended::Fault`]. Of several threads that call it, the first is heard.
pub extern "C" fn fault(site: i32, detail: i64) -> ! {
    finish(&Message::<()>::Fault { site, detail })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Nobody else can send until the result is dropped.
fn send<T: Serialize>(message: &Message<T>) -> impl Sized + use<T> {
    let mut pipe = lock(&TO_PARENT);
    if let (Some(pipe), Ok(line)) = (pipe.as_mut(), serde_json::to_string(message)) {
        // Without a parent there is nobody to tell.
        let _ = pipe.write_all((line + "\n").as_bytes());
    }
    pipe
}

fn finish<T: Serialize>(message: &Message<T>) -> ! {
    let _last_word = send(message);
    // SAFETY: ends the process at once, without the destructors and buffers that belong to the parent.
    unsafe { libc::_exit(0) }
}

fn be_the_child<T: Serialize>(parent: u32, pipe: PipeWriter, work: impl FnOnce() -> Result<T> + Send) -> ! {
    // SAFETY: system calls that change only this process's settings.
    unsafe {
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        if libc::getppid() as u32 != parent {
            libc::_exit(1);
        }
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGABRT] {
            libc::signal(signal, libc::SIG_DFL);
        }
        // A crash is reported as a message, not as gigabytes of core dump.
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        // Standard output is for Loopmill's result alone.
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
    }
    *lock(&TO_PARENT) = Some(pipe);
    let mut work = Some(work);
    on_large_stack(&mut || {
        let Some(work) = work.take() else { return };
        let panicked = |_| Err(Error::Internal("the kernel's process panicked".to_owned()));
        finish(&Message::Done(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked)))
    });
    finish(&Message::<()>::Done(Err(Error::Internal("cannot start a thread for the kernel".to_owned()))))
}

/// Users' C may hold large local arrays. A stack costs only address space until it is touched.
///
/// `std::thread` is avoided since it takes a global lock, which another thread may have held at the fork.
fn on_large_stack(mut task: &mut (dyn FnMut() + Send)) {
    extern "C" fn start(task: *mut c_void) -> *mut c_void {
        // SAFETY: it points at `task` below, whose thread waits for this one.
        unsafe { (*task.cast::<&mut (dyn FnMut() + Send)>())() };
        ptr::null_mut()
    }
    const GUARD_BYTES: usize = 16 << 20;
    // The system refuses a mapping as large as its memory. Under a limit on address space, the arrays need most of it.
    let largest = address_space_limit().map_or_else(|| total_memory() / 4 * 3, |limit| limit / 16);
    for bytes in [largest, largest / 8, largest / 64, 8 << 20] {
        let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: each object is initialised by the call before the one that uses it.
        unsafe {
            libc::pthread_attr_init(attributes.as_mut_ptr());
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), usize::try_from(bytes).unwrap_or(usize::MAX));
            libc::pthread_attr_setguardsize(attributes.as_mut_ptr(), GUARD_BYTES);
            let error = libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), start, (&raw mut task).cast());
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            if error == 0 {
                libc::pthread_join(thread.assume_init(), ptr::null_mut());
                return;
            }
        }
    }
}

fn readable_within(pipe: &PipeReader, limit: Duration) -> bool {
    let mut request = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    loop {
        // SAFETY: one valid request.
        let ready = unsafe { libc::poll(&mut request, 1, limit.as_millis().try_into().unwrap_or(i32::MAX)) };
        if ready >= 0 || io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return ready != 0;
        }
    }
}

/// The id of a child that has not been waited for. Dropping it ends the child.
struct Child(Option<libc::pid_t>);

impl Child {
    fn wait<T>(&mut self) -> Ended<T> {
        let mut status = 0;
        if let Some(id) = self.0.take() {
            // SAFETY: `status` is valid for the call.
            while unsafe { libc::waitpid(id, &mut status, 0) } == -1
                && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
            {}
        }
        if libc::WIFSIGNALED(status) {
            Ended::Signal(libc::WTERMSIG(status))
        } else {
            Ended::Exited(libc::WEXITSTATUS(status))
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(id) = self.0 {
            // SAFETY: the id stays our child's until it has been waited for.
            unsafe { libc::kill(id, libc::SIGKILL) };
            self.wait::<()>();
        }
    }
}
