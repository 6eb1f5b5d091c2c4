//! A command on a real pseudo-terminal, and the screen that a person would see.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::fd::OwnedFd;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use nix::pty::{Winsize, openpty};
use nix::sys::termios::{LocalFlags, tcgetattr};
use rustix::io::fcntl_dupfd_cloexec;

use crate::{Process, eventually};

/// So tall that nothing scrolls out of sight.
const ROWS: NonZeroU16 = NonZeroU16::new(1000).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(100).unwrap();

struct Display {
    emulator: vt100::Parser,
    written: Vec<u8>,
}

/// The command is killed when this is dropped.
pub struct Terminal {
    pub process: Process,
    keyboard: File,
    display: Arc<Mutex<Display>>,
    reader: JoinHandle<()>,
}

impl Terminal {
    /// The command gets only the variables that were set on it, as those of `Site::command` are. It needs `setsid` on
    /// the path, which makes the terminal its own, so that Ctrl-C is a signal and `/dev/tty` opens.
    pub fn start(command: impl std::borrow::Borrow<Command>) -> Self {
        let (command, size) =
            (command.borrow(), Winsize { ws_row: ROWS.get(), ws_col: COLUMNS.get(), ws_xpixel: 0, ws_ypixel: 0 });
        let ends = openpty(&size, None).unwrap();
        let copy = |end: &OwnedFd| File::from(fcntl_dupfd_cloexec(end, 0).unwrap());
        let (keyboard, mut output) = (copy(&ends.master), copy(&ends.master));
        let mut leader = Command::new("setsid");
        // A test run that a script started in the background ignores Ctrl-C, and its children would inherit that.
        leader.args(["--ctty", "env", "--default-signal=INT"]).arg(command.get_program()).args(command.get_args());
        leader.env_clear().env("TERM", "xterm-256color").env("LANG", "C.UTF-8");
        leader.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        leader.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
        leader.stdin(copy(&ends.slave)).stdout(copy(&ends.slave)).stderr(copy(&ends.slave));
        drop(ends);
        let process = Process::start(&mut leader);
        drop(leader);

        let display =
            Arc::new(Mutex::new(Display { emulator: vt100::Parser::new(ROWS, COLUMNS, 0), written: Vec::new() }));
        let shown = display.clone();
        let reader = std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            // The read fails once the command has closed its end.
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                let mut shown = shown.lock().unwrap();
                shown.emulator.process(&bytes[..count]);
                shown.written.extend(&bytes[..count]);
            }
        });
        Self { process, keyboard, display, reader }
    }

    /// Enter is `\r`, Ctrl-C `\x03`, Ctrl-D `\x04` and the up arrow `\x1b[A`.
    pub fn type_keys(&self, keys: &str) {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for a prompt that hides its answer, which throws away what was typed before it.
    pub async fn until_unechoed(&self) {
        let is_off = async || !tcgetattr(&self.keyboard).unwrap().local_flags.contains(LocalFlags::ECHO);
        eventually("the echo to go off", is_off).await;
    }

    /// As a terminal sends a paste to a program that has asked to be told of them.
    pub fn paste(&self, text: &str) {
        self.type_keys(&format!("\x1b[200~{}\x1b[201~", text.replace('\n', "\r")));
    }

    /// The text on the screen. A line that the terminal wrapped is one line here.
    pub fn screen(&self) -> String {
        self.display.lock().unwrap().emulator.screen().contents()
    }

    /// All that the command has written, with its escape codes.
    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.display.lock().unwrap().written).into_owned()
    }

    /// The cursor's column, from zero.
    pub fn column(&self) -> u16 {
        self.display.lock().unwrap().emulator.screen().cursor_position().1
    }

    /// Waits until the screen shows this text, and returns the screen.
    pub async fn wait_for(&self, text: &str) -> String {
        self.wait_until(&format!("{text:?}"), |screen| screen.contains(text)).await
    }

    /// Waits until the screen passes a test, and returns it.
    pub async fn wait_until(&self, what: &str, is_ready: impl Fn(&str) -> bool) -> String {
        let look = async || {
            let (has_ended, screen) = (self.reader.is_finished(), self.screen());
            assert!(is_ready(&screen) || !has_ended, "the command ended before its screen showed {what}");
            is_ready(&screen).then_some(screen)
        };
        eventually(&format!("the screen to show {what}"), look).await
    }

    /// Waits for the end, after which the screen has all that was written. A signal leaves no exit code.
    pub async fn exit_code(&self) -> Option<i32> {
        let code = self.process.exit_code().await;
        eventually("the terminal to close", async || self.reader.is_finished()).await;
        code
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the screen:\n{}", self.screen());
        }
    }
}
