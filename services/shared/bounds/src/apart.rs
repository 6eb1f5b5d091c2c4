//! Running a parser in a process of its own, which ends itself when it has taken too much memory or time.
//!
//! A thread would not do: it can't be stopped, and one that overflows its stack ends the whole service.

use std::io::{self, Read, Write};
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use prost::Message;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::process::memory_kib;

const SUBCOMMAND: &str = "read-apart";
const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// What the wait for a free process may add to a reading.
const MAX_WAIT: Duration = Duration::from_secs(80);
const LOOK_INTERVAL: Duration = Duration::from_millis(2);
/// The exit code with which standard output holds the parser's own reason.
const REFUSED: u8 = 3;
const TOO_COSTLY: u8 = 4;

/// What one reader's processes may take.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub memory_mib: u64,
    pub seconds: u64,
    /// How many run at once. Each reader has its own, so slow pages delay no other kind of input.
    pub at_once: usize,
}

const USUAL: Limits = Limits { memory_mib: 256, seconds: 10, at_once: 4 };

/// Why an input was not read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The parser found a fault in it.
    #[error("{0}")]
    Refused(String),
    #[error("it can't be read within {} MiB of memory and {} s", .0.memory_mib, .0.seconds)]
    TooCostly(Limits),
    /// The input is not at fault, and another try may go better.
    #[error("its reader can't run just now: {0}")]
    Unavailable(#[from] io::Error),
}

/// A parser, under a name that the binary knows it by. `main` must hand it to [`serve_if_asked`].
pub struct Reader<Input, Output> {
    name: &'static str,
    parse: fn(Input) -> Result<Output, String>,
    limits: Limits,
    slots: Semaphore,
}

impl<Input: Message + Default, Output: Message + Default> Reader<Input, Output> {
    pub const fn new(name: &'static str, parse: fn(Input) -> Result<Output, String>) -> Self {
        Self::within(name, USUAL, parse)
    }

    pub const fn within(name: &'static str, limits: Limits, parse: fn(Input) -> Result<Output, String>) -> Self {
        Self { name, parse, limits, slots: Semaphore::const_new(limits.at_once) }
    }

    /// The process ends at once if this is dropped.
    pub async fn read(&self, input: &Input) -> Result<Output, ReadError> {
        let run = async {
            let _slot = self.slots.acquire().await;
            // On Linux that link is this very binary, even if its file has been replaced since it started.
            let binary = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
            let mut command = Command::new(binary);
            command.args([SUBCOMMAND, self.name]).env_clear().kill_on_drop(true);
            // Without this, candle reads the kernel's list of processors again for each product of matrices.
            command.env("RAYON_NUM_THREADS", std::thread::available_parallelism().map_or(1, usize::from).to_string());
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            if let Some(mut pipe) = child.stdin.take() {
                pipe.write_all(&input.encode_to_vec()).await?;
            }
            child.wait_with_output().await
        };
        let longest = MAX_WAIT + Duration::from_secs(self.limits.seconds);
        let ended = timeout(longest, run).await.map_err(|_| io::Error::other("too many are being read at once"))??;
        match ended.status.code() {
            Some(0) => Ok(Output::decode(ended.stdout.as_slice()).map_err(io::Error::other)?),
            Some(code) if code == REFUSED.into() => {
                Err(ReadError::Refused(String::from_utf8_lossy(&ended.stdout).into_owned()))
            }
            _ => Err(ReadError::TooCostly(self.limits)),
        }
    }
}

/// A [`Reader`] of any types, as its own process sees it.
pub trait Serve: Sync {
    fn name(&self) -> &'static str;
    fn limits(&self) -> Limits;
    fn serve(&self, input: &[u8]) -> Result<Vec<u8>, String>;
}

impl<Input: Message + Default, Output: Message> Serve for Reader<Input, Output> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn serve(&self, input: &[u8]) -> Result<Vec<u8>, String> {
        let input = Input::decode(input).map_err(|error| error.to_string())?;
        Ok((self.parse)(input)?.encode_to_vec())
    }
}

/// Reads one input, if that is what this process was started for.
pub fn serve_if_asked(readers: &[&dyn Serve]) -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|first| first == SUBCOMMAND)?;
    let name = arguments.next()?;
    let mut input = Vec::new();
    let served = io::stdin().read_to_end(&mut input).map_err(|error| error.to_string()).and_then(|_| {
        let reader = readers.iter().find(|reader| name == reader.name());
        let reader = reader.ok_or_else(|| format!("this binary has no reader {name:?}"))?;
        let limits = reader.limits();
        std::thread::spawn(move || end_at_a_bound(limits));
        reader.serve(&input)
    });
    let (code, output) = match served {
        Ok(output) => (0, output),
        Err(why) => (REFUSED, why.into_bytes()),
    };
    let mut stdout = io::stdout();
    let is_sent = output.len() <= MAX_OUTPUT_BYTES && stdout.write_all(&output).and_then(|()| stdout.flush()).is_ok();
    Some(if is_sent { code } else { TOO_COSTLY }.into())
}

/// The process watches itself, so the bounds hold when its service has died. The kernel's limits would count the
/// addresses that the allocator reserves, and not the memory that is used.
fn end_at_a_bound(Limits { memory_mib, seconds, .. }: Limits) {
    let start = Instant::now();
    while start.elapsed().as_secs() < seconds
        && memory_kib("/proc/self".as_ref()).is_none_or(|kib| kib < memory_mib << 10)
    {
        std::thread::sleep(LOOK_INTERVAL);
    }
    std::process::exit(TOO_COSTLY.into());
}
