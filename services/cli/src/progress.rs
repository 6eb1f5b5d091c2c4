//! A line on standard error that shows long work going on. Only a terminal gets it, and it leaves nothing behind.

use std::fmt::Display;
use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner shows nothing, so that a quick command does not flicker.
const DELAY: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);
const SPINNER: &str = "{spinner} {msg} ({elapsed})";
const TALLY: &str = "{spinner} {msg}: {human_pos} so far ({elapsed})";
const BAR: &str = "{spinner} {msg} [{bar:20}] {human_pos} of {human_len} ({elapsed})";

/// The line that is on the screen. There is one at a time, and the work that began first has it.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Shows a spinner with the label and the elapsed time until the work ends.
pub async fn during<T>(label: impl Display, work: impl Future<Output = T>) -> T {
    let _progress = Progress::start(label);
    work.await
}

/// Takes the line off the screen while something else is printed.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    match &*shown() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

/// Work that has steps, or an amount. Its line goes when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    /// A thread draws the line, because the work may block the only one that the command has.
    painter: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    pub fn start(label: impl Display) -> Self {
        let mut progress = Self { bar: ProgressBar::hidden(), painter: None };
        progress.step(label);
        if stderr().is_terminal() {
            let (bar, (alive, ended)) = (progress.bar.clone(), mpsc::channel());
            progress.painter = thread::Builder::new().spawn(move || paint(&bar, &ended)).ok().map(|it| (alive, it));
        }
        progress
    }

    /// Work that counts from its start; see [`Self::count`].
    pub fn counting(label: &str, total: Option<usize>) -> Self {
        let progress = Self::start(label);
        progress.count(label, total);
        progress
    }

    /// Begins a step whose amount is not known.
    pub fn step(&self, label: impl Display) {
        self.begin(SPINNER, label);
    }

    /// Begins a step that counts what it has done, out of `total` if that is known.
    pub fn count(&self, label: impl Display, total: Option<usize>) {
        self.bar.update(|state| {
            state.set_len(total.unwrap_or(usize::MAX) as u64);
            state.set_pos(0);
        });
        self.begin(if total.is_some() { BAR } else { TALLY }, label);
    }

    pub fn advance(&self, by: usize) {
        self.bar.inc(by as u64);
    }

    pub fn reach(&self, done: usize) {
        self.bar.set_position(done as u64);
    }

    fn begin(&self, template: &str, label: impl Display) {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        self.bar.set_style(style.tick_chars("|/-\\ ").progress_chars("=> "));
        // A label may hold a name that somebody else wrote.
        self.bar.set_message(label.to_string().replace(char::is_control, " "));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((alive, painter)) = self.painter.take() {
            drop(alive);
            painter.join().ok();
        }
    }
}

/// Draws the line from the end of the delay until the channel closes, whenever no other line is on the screen.
fn paint(bar: &ProgressBar, ended: &mpsc::Receiver<()>) {
    let (mut wait, mut has_screen) = (DELAY, false);
    while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
        let mut shown = shown();
        if shown.is_none() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            (*shown, has_screen) = (Some(bar.clone()), true);
        }
        bar.tick();
        wait = TICK;
    }
    if has_screen {
        let mut shown = shown();
        bar.finish_and_clear();
        *shown = None;
    }
}

fn shown() -> MutexGuard<'static, Option<ProgressBar>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}
