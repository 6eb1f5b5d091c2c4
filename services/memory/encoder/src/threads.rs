//! The threads that the models run on.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::Result;

/// It leaves a large machine's other cores to the rest of the team.
const MAX_THREADS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// Somebody waits for it.
    Usual,
    /// It gives way to all other work on the machine.
    Background,
}

type Pool = LazyLock<std::result::Result<ThreadPool, ThreadPoolBuildError>>;

static USUAL: Pool = LazyLock::new(|| builder().build());
static BACKGROUND: Pool = LazyLock::new(|| builder().start_handler(|_| give_way()).build());

impl Priority {
    pub(crate) fn run<T: Send>(self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let pool = if self == Self::Usual { &USUAL } else { &BACKGROUND };
        pool.as_ref().map_err(ToString::to_string)?.install(work)
    }
}

fn builder() -> ThreadPoolBuilder {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS))
}

/// Only Linux keeps a priority for each thread. Elsewhere this would slow the whole process.
fn give_way() {
    if cfg!(target_os = "linux") {
        rustix::process::nice(19).ok();
    }
}
