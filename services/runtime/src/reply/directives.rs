//! What a reply asks of its delivery: the `MEDIA:` lines and reply tags that prompts written for OpenClaw teach.

use guildhall_domain::is_plain_id;
use guildhall_proto::common::{CauseKind, Turn};

const MEDIA: &str = "MEDIA:";

/// A reply, apart from its directives.
#[derive(Debug, Default, PartialEq)]
pub struct Directed {
    pub text: String,
    pub paths: Vec<String>,
    /// The message to reply to. It is empty for the one that is answered.
    pub reply_to: Option<String>,
    pub as_voice: bool,
}

/// Whether a turn's reply is posted in a chat. Any other reader gets the reply as it was written.
pub fn apply_to(turn: &Turn) -> bool {
    turn.reply_address.is_some()
        || turn.is_shown_in_chat()
        || ["schedule:", "webhook:"].iter().any(|lane| turn.report_to.starts_with(lane))
        || turn.cause.as_ref().is_some_and(|cause| cause.kind() == CauseKind::Schedule)
}

/// Code is left as it is, so that an agent can explain these very lines.
pub fn parse(reply: &str) -> Directed {
    let (mut directed, mut lines, mut in_code) = (Directed::default(), Vec::new(), false);
    for line in reply.lines() {
        in_code ^= line.trim_start().starts_with("```");
        let kept = if in_code { line.to_owned() } else { directed.without_tags(line) };
        match kept.trim().strip_prefix(MEDIA).filter(|_| !in_code).map(|it| it.trim().trim_matches(['`', '"', '\''])) {
            // Fetching it would send what the model wrote to a host that nobody chose.
            Some(url) if url.starts_with("https://") || url.starts_with("http://") => lines.push(url.to_owned()),
            Some("") | None => lines.push(kept),
            Some(path) if directed.paths.iter().any(|known| known == path) => {}
            Some(path) => directed.paths.push(path.trim_start_matches("file://").to_owned()),
        }
    }
    Directed { text: lines.join("\n").trim().to_owned(), ..directed }
}

/// The text of an unfinished reply, without the start of a directive at its end.
pub fn text_so_far(reply: &str) -> String {
    let last = reply.rsplit('\n').next().unwrap_or_default();
    let unclosed = last.rfind("[[").filter(|at| !last[*at..].contains("]]")).or(last.strip_suffix('[').map(str::len));
    let kept = if MEDIA.starts_with(last.trim()) { 0 } else { unclosed.unwrap_or(last.len()) };
    parse(&reply[..reply.len() - last.len() + kept]).text
}

impl Directed {
    fn without_tags(&mut self, line: &str) -> String {
        let (mut kept, mut rest) = (String::new(), line);
        while let Some((before, (tag, after))) = rest.split_once("[[").and_then(|(a, b)| Some((a, b.split_once("]]")?)))
        {
            kept.push_str(before);
            if kept.matches('`').count().is_multiple_of(2) && self.take(tag.trim()) {
                rest = after.trim_start();
            } else {
                kept.extend(["[[", tag, "]]"]);
                rest = after;
            }
        }
        kept + rest
    }

    fn take(&mut self, tag: &str) -> bool {
        match (tag, tag.strip_prefix("reply_to:").map(str::trim)) {
            ("audio_as_voice", _) => self.as_voice = true,
            ("reply_to_current", _) => self.reply_to = Some(String::new()),
            (_, Some(id)) => self.reply_to = Some(if is_plain_id(id) { id } else { "" }.to_owned()),
            _ => return false,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_leave_the_text_unless_they_are_code() {
        let directed = parse(
            "[[ reply_to: 42 ]] Here.\nMEDIA: `out/표 1.csv`\nMEDIA:https://example.com/a.png\n[[audio_as_voice]]",
        );
        let (text, paths) = ("Here.\nhttps://example.com/a.png".to_owned(), vec!["out/표 1.csv".to_owned()]);
        assert_eq!(directed, Directed { text, paths, reply_to: Some("42".to_owned()), as_voice: true });
        let explained = "Write `[[reply_to_current]]`, a [[wiki link]] or\n```\nMEDIA:a.png\n```";
        assert_eq!(parse(explained), Directed { text: explained.to_owned(), ..Directed::default() });
    }

    #[test]
    fn no_start_of_a_reply_shows_a_piece_of_a_directive() {
        let reply = "[[reply_to_current]] Here it is.\nMEDIA:./chart.png\nDone";
        for end in 0..=reply.len() {
            assert!(parse(reply).text.starts_with(&text_so_far(&reply[..end])), "{end}");
        }
    }
}
