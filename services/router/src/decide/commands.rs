//! Chat commands.

use guildhall_proto::common::Event;

/// Who carries a command out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Handler {
    /// The runtime, in the session of the agent addressed.
    Session,
    /// The tool service, for an owner.
    Approvals,
    /// The workflow service, for an owner.
    Workflows,
    Why,
    WhoAmI,
    Help,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ChatCommand {
    pub name: &'static str,
    pub handler: Handler,
    pub arguments: String,
}

impl ChatCommand {
    /// A person's message that is a known command, after any `@names`. Any other slash is text for the agent.
    pub fn of(event: &Event) -> Option<Self> {
        if event.is_from_bot() || event.api.as_ref().is_some_and(|api| api.stateless || api.is_by_model) {
            return None;
        }
        let mut text = event.text.trim_start();
        while text.starts_with('@') {
            text = text.split_once(char::is_whitespace)?.1.trim_start();
        }
        if !event.replied_run_id.is_empty()
            && let Some(verdict) = Self::verdict_in(text)
        {
            return Some(verdict);
        }
        let text = text.strip_prefix('/')?;
        let (word, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (name, handler) = match word.to_ascii_lowercase().as_str() {
            "new" | "reset" => ("new", Handler::Session),
            "stop" => ("stop", Handler::Session),
            "status" => ("status", Handler::Session),
            "compact" => ("compact", Handler::Session),
            "continue" => ("continue", Handler::Session),
            "model" | "models" => ("model", Handler::Session),
            "think" | "thinking" => ("think", Handler::Session),
            "memory" => ("memory", Handler::Session),
            "usage" => ("usage", Handler::Session),
            "start" => ("start", Handler::Help),
            "help" | "commands" => ("help", Handler::Help),
            "approve" => ("approve", Handler::Approvals),
            "deny" => ("deny", Handler::Approvals),
            "run" => ("run", Handler::Workflows),
            "correct" => ("correct", Handler::Workflows),
            "reject" => ("reject", Handler::Workflows),
            "why" => ("why", Handler::Why),
            "whoami" => ("whoami", Handler::WhoAmI),
            _ => return None,
        };
        Some(Self { name, handler, arguments: arguments.trim().to_owned() })
    }

    /// A reply to a workflow's post needs no slash, which some platforms do not let through in a thread.
    fn verdict_in(text: &str) -> Option<Self> {
        let (word, note) = text.split_once([':', '：']).unwrap_or((text, ""));
        let name = match word.trim().trim_end_matches(['.', '!']).to_lowercase().as_str() {
            // With nothing after it, "correct" is praise.
            "correct" | "correction" | "fix" | "정정" | "수정" if !note.trim().is_empty() => "correct",
            "reject" | "rejected" | "반려" | "거부" => "reject",
            _ => return None,
        };
        Some(Self { name, handler: Handler::Workflows, arguments: note.trim().to_owned() })
    }

    pub fn is_stop(&self) -> bool {
        self.name == "stop"
    }

    pub fn is_continue(&self) -> bool {
        self.name == "continue"
    }

    pub fn is_for_owners(&self) -> bool {
        matches!(self.handler, Handler::Approvals | Handler::Workflows | Handler::Why) || self.is_continue()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_command_counts_only_at_the_start_of_a_message(
            names in " ?(@[a-z가]{1,4}[ \n]){0,2}", word in "(?i)/why", arguments in "([ \n]\\PC{0,10})?", lead in "[a-z가>`]{1,3} ?",
        ) {
            let of = |text| ChatCommand::of(&Event { text, ..Event::default() }).map(|it| (it.name, it.arguments));
            prop_assert_eq!(of(format!("{names}{word}{arguments}")), Some(("why", arguments.trim().to_owned())));
            prop_assert_eq!(of(format!("{names}{lead}{word}{arguments}")), None);
        }
    }

    #[test]
    fn only_a_reply_to_a_run_that_begins_with_a_verdict_is_one() {
        let of = |text: &str, run: &str| {
            let event = Event { text: text.into(), replied_run_id: run.into(), ..Event::default() };
            ChatCommand::of(&event).map(|it| format!("{} {}", it.name, it.arguments))
        };
        assert_eq!(of("@ada 정정: 3분기가 아니라 4분기", "r").as_deref(), Some("correct 3분기가 아니라 4분기"));
        assert_eq!(of("Reject.", "r").as_deref(), Some("reject "));
        assert_eq!([of("Correct!", "r"), of("Why did you reject: this?", "r"), of("reject", "")], [None, None, None]);
    }

    #[test]
    fn fuzz_commands() {
        guildhall_fuzz::fuzz(&["@ada @엔지니어님께서 <@1> /why@ada_bot now\nplease", "/stop"], |text| {
            let command = ChatCommand::of(&Event { text: text.to_owned(), ..Event::default() });
            assert!(command.is_none_or(|it| it.arguments.len() <= text.len()));
        });
    }
}
