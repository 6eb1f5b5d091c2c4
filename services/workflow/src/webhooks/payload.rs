//! What a request holds, and how it is shown to a model.

use guildhall_text::{excerpt, first_bytes};
use serde_json::Value;

const MAX_SHOWN_BYTES: usize = 48 * 1024;
const MAX_STRING_BYTES: usize = 16 * 1024;
const EVENT_CHARS: usize = 80;
/// GitHub's addresses that people can open. Its others are for its API, and make up most of a payload.
const PAGE_KEYS: [&str; 5] = ["html_url", "diff_url", "target_url", "details_url", "environment_url"];

pub struct Payload {
    /// The body, without the form that GitHub wraps it in by default.
    pub text: String,
    /// Such as `push`, `issues.opened` or `invoice.paid`. Empty if the sender names none.
    pub event: String,
    pub json: Option<Value>,
    /// Whether it is GitHub's test of the address.
    pub is_ping: bool,
    is_from_github: bool,
}

impl Payload {
    pub fn read(github_event: Option<&str>, body: &[u8]) -> Self {
        let in_form = url::form_urlencoded::parse(body).next().filter(|_| body.starts_with(b"payload="));
        let text = in_form.map_or_else(|| String::from_utf8_lossy(body), |(_, payload)| payload).into_owned();
        let json: Option<Value> = serde_json::from_str(&text).ok();
        let field = |name: &str| json.as_ref()?.get(name)?.as_str();
        let event = match (github_event, field("action")) {
            (Some(event), Some(action)) => format!("{event}.{action}"),
            (event, _) => event.or(field("type")).unwrap_or_default().to_owned(),
        };
        // The header is not signed, so the body has a say too.
        let has_pings_fields = json.as_ref().is_some_and(|it| it.get("zen").is_some() && it.get("hook_id").is_some());
        let is_ping = github_event == Some("ping") || has_pings_fields;
        Self { event: excerpt(&event, EVENT_CHARS), text, json, is_ping, is_from_github: github_event.is_some() }
    }

    /// Whether it is this event, or one below it: `issues` covers `issues.opened`.
    pub fn is(&self, listed: &str) -> bool {
        let below = self.event.strip_prefix(listed.trim_end_matches(".*"));
        listed == "*" || below.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    pub fn for_model(self) -> String {
        let body = match self.json {
            Some(mut json) => {
                shorten(&mut json, self.is_from_github);
                json.to_string()
            }
            None => self.text,
        };
        let event = if self.event.is_empty() { String::new() } else { format!("Event: {}\n", self.event) };
        event + &cut(body, MAX_SHOWN_BYTES)
    }
}

/// One long string must not push the fields after it out of view. The parser has bounded the depth.
fn shorten(value: &mut Value, is_from_github: bool) {
    match value {
        Value::String(text) => *text = cut(std::mem::take(text), MAX_STRING_BYTES),
        Value::Array(items) => items.iter_mut().for_each(|item| shorten(item, is_from_github)),
        Value::Object(fields) => {
            fields.retain(|key, value| !(is_from_github && is_for_githubs_api(key, value)));
            fields.values_mut().for_each(|value| shorten(value, is_from_github));
        }
        _ => {}
    }
}

fn is_for_githubs_api(key: &str, value: &Value) -> bool {
    let is_api_address =
        || value.as_str().is_some_and(|url| url.starts_with("https://api.") || url.contains("/api/v3/"));
    match key {
        "node_id" | "gravatar_id" | "_links" => true,
        "url" => is_api_address(),
        _ => key.ends_with("_url") && !PAGE_KEYS.contains(&key),
    }
}

fn cut(text: String, bytes: usize) -> String {
    match first_bytes(&text, bytes) {
        kept if kept.len() == text.len() => text,
        kept => format!("{kept}… ({} more bytes are left out)", text.len() - kept.len()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_event_is_named_by_githubs_header_or_by_the_standards_type() {
        let opened = Payload::read(Some("issues"), b"payload=%7B%22action%22%3A+%22opened%22%7D");
        let covers = ["issues", "issues.opened", "issues.*", "*", "issue", "issues.closed"].map(|it| opened.is(it));
        assert_eq!(covers, [true, true, true, true, false, false]);
        assert_eq!(Payload::read(None, br#"{"type": "invoice.paid", "action": "x"}"#).event, "invoice.paid");
        assert_eq!(Payload::read(None, b"disk full").for_model(), "disk full");
    }

    #[test]
    fn a_long_field_is_cut_aloud_and_hides_no_other() {
        let body = json!({ "a_log": "가".repeat(100_000), "status": "failed", "z_url": "https://example.com" });
        let shown = Payload::read(None, body.to_string().as_bytes()).for_model();
        assert!(shown.contains("more bytes are left out") && shown.contains("failed") && shown.contains("z_url"));
        assert!(shown.len() < MAX_SHOWN_BYTES);
    }
}
