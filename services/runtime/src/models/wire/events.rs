//! Cutting a response into events: server-sent ones, or one JSON value to a line.
//!
//! The crates that read server-sent events buffer a line of any length, so this does it with a bound.

use guildhall_text::say;

use super::is_json;
use crate::models::failure::Failure;

/// The Responses API repeats a whole reply, with the request's tools, in its last event.
const MAX_EVENT_BYTES: usize = 8 * 1024 * 1024;
/// Several times what the longest answer takes when each token is an event.
const MAX_STREAM_BYTES: usize = 256 * 1024 * 1024;
const MAX_STRAY_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub struct Events {
    is_json_lines: bool,
    /// The start of a line whose end has not come.
    partial: Vec<u8>,
    /// The data of an event that is written on several lines.
    data: String,
    total_bytes: usize,
    /// Whether any event has come.
    pub has_begun: bool,
    /// What was not part of any event. A server that answers with no stream leaves its whole answer here.
    pub stray: String,
}

impl Events {
    pub fn new(is_json_lines: bool) -> Self {
        Self { is_json_lines, ..Self::default() }
    }

    /// Hands on the data of each event that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8], mut take: impl FnMut(&str) -> Result<(), Failure>) -> Result<(), Failure> {
        self.total_bytes += bytes.len();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.partial.extend_from_slice(piece);
            if self.partial.len() + self.data.len() > MAX_EVENT_BYTES || self.total_bytes > MAX_STREAM_BYTES {
                return Err(Failure::unusable_reply(|language| say!(language, "model-stream-too-long")));
            }
            if piece.ends_with(b"\n") {
                let mut line = std::mem::take(&mut self.partial);
                self.line(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim(), &mut take)?;
                line.clear();
                self.partial = line;
            }
        }
        Ok(())
    }

    /// Hands on a last event that lacks its line break. One that was cut short is no event.
    pub fn end(&mut self, mut take: impl FnMut(&str) -> Result<(), Failure>) -> Result<(), Failure> {
        let is_whole = |data: &str| data == "[DONE]" || is_json(data);
        self.feed(b"\n\n", |data| if is_whole(data) { take(data) } else { Ok(()) })
    }

    fn line(&mut self, line: &str, take: &mut impl FnMut(&str) -> Result<(), Failure>) -> Result<(), Failure> {
        // llama.cpp has put its errors in a field of their own.
        match line.strip_prefix("data:").or_else(|| line.strip_prefix("error:")) {
            _ if self.is_json_lines && !line.is_empty() => {
                self.has_begun = true;
                take(line)?;
            }
            Some(data) => self.data.push_str(data.trim_start()),
            None if line.is_empty() && !self.data.is_empty() => {
                self.has_begun = true;
                take(&self.data)?;
                self.data.clear();
            }
            None if [":", "event:", "id:", "retry:"].iter().any(|field| line.starts_with(field)) => {}
            None if self.stray.len() + line.len() <= MAX_STRAY_BYTES => self.stray.push_str(line),
            None => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn events_are_the_same_wherever_the_bytes_are_split(size in 1..40_usize, line_end in "\r?\n", ending in "(\r?\n){0,2}") {
            let lines = ["\u{feff}: hello", "", "event: a", "data: {\"t\":", "data:\"한글\"}", "", "data: [DONE]"];
            let (mut events, mut seen) = (Events::new(false), Vec::new());
            let mut take = |data: &str| {
                seen.push(data.to_owned());
                Ok(())
            };
            for piece in (lines.join(&line_end) + &ending).as_bytes().chunks(size) {
                events.feed(piece, &mut take).unwrap();
            }
            events.end(&mut take).unwrap();
            prop_assert_eq!(seen, ["{\"t\":\"한글\"}", "[DONE]"]);
        }
    }

    #[test]
    fn a_line_with_no_end_is_refused_at_the_bound() {
        let (mut events, megabyte) = (Events::new(true), vec![b'x'; 1024 * 1024]);
        assert_eq!((0..100).position(|_| events.feed(&megabyte, |_| Ok(())).is_err()), Some(8));
    }
}
