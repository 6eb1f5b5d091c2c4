//! One line for each event, on standard error and in the shared log.

use std::fmt::{self, Write as _};
use std::io::Write as _;

use guildhall_proto::common::LogLine;
use guildhall_store::trace;
use tokio::sync::mpsc;
use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use crate::Role;

/// Lines that may wait for Redis. Past this, a line goes to standard error only.
const BACKLOG: usize = 2048;

pub(super) struct Lines {
    role: Role,
    copies: mpsc::Sender<LogLine>,
}

impl Lines {
    pub fn new(role: Role) -> (Self, mpsc::Receiver<LogLine>) {
        let (copies, receiver) = mpsc::channel(BACKLOG);
        (Self { role, copies }, receiver)
    }
}

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            match field.name() {
                "message" => write!(text, "{value:?}"),
                name => write!(text, " {name}={value:?}"),
            }
            .ok();
        });
        let line = LogLine {
            create_time: Some(guildhall_proto::now()),
            role: self.role.to_string(),
            level: event.metadata().level().to_string(),
            text,
            trace_id: trace::trace_id(),
        };
        std::io::stderr().write_all(format!("{}\n", format_line(&line)).as_bytes()).ok();
        self.copies.try_send(line).ok();
    }
}

/// A log line as people read it. Control characters are escaped, so that no text can forge a line or drive a terminal.
pub fn format_line(line: &LogLine) -> String {
    let time = guildhall_proto::instant(line.create_time);
    let mut shown = format!("{time:.3} {:5} {}: ", line.level, line.role);
    for character in line.text.chars() {
        match character {
            '\n' => shown.push_str("\n    "),
            control if control.is_control() => shown.extend(control.escape_default()),
            plain => shown.push(plain),
        }
    }
    if !line.trace_id.is_empty() {
        shown.push_str(" trace_id=");
        shown.push_str(&line.trace_id);
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_can_not_forge_a_line_or_drive_the_terminal() {
        let text = "a\u{1b}[2J\nERROR b".to_owned();
        let line =
            LogLine { role: "router".into(), level: "INFO".into(), text, trace_id: "1f".into(), create_time: None };
        assert_eq!(format_line(&line), "1970-01-01T00:00:00.000Z INFO  router: a\\u{1b}[2J\n    ERROR b trace_id=1f");
    }
}
