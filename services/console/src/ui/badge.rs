//! Badges, which show a state in a word or two.

use std::fmt::Debug;

use guildhall_proto::{common, gateway, memory, router, tools, workflow};

use super::{Html, Tone, element};
use crate::reader::translate;

const GOOD: &str = "all,answer,answered,applied,approve,approved,connected,delivered,done,fast_track,green,live,ok,published,\
    read,ready,sent,succeeded,unopposed,verified";
const BAD: &str = "broken,dead,denied,drop,error,expired,failed,failing,nothing,red,refused,reject,rejected,unknown,\
    unverified";
const WAITING: &str = "awaiting_approval,awaiting_countersign,changes,checking,connecting,delivering,gated,in_review,\
    lacking,pending,planning,publishing,queued,returned,review,reviewing,running,sending,shadow,stale,unpublishing,\
    waiting,warning,working,yellow";

pub fn badge(tone: Tone, text: String) -> Html {
    element("span", &format!("badge {}", tone.class()), text)
}

/// A protobuf enum whose every value has a phrase, `state-<value>`.
pub trait State: Debug {}

macro_rules! states {
    ($($kind:ty),* $(,)?) => {
        $(impl State for $kind {})*

        #[cfg(test)]
        fn every_state() -> Vec<String> {
            let mut words = Vec::new();
            $(words.extend((0..100).filter_map(|number: i32| <$kind>::try_from(number).ok()).map(word));)*
            words
        }
    };
}

states!(
    common::CauseKind,
    common::DeliveryStatus,
    common::PostState,
    common::ToolStatus,
    common::TurnStatus,
    gateway::AccountState,
    memory::ProposalState,
    memory::SkillState,
    router::HandOffState,
    router::Outcome,
    tools::ApprovalState,
    tools::Tier,
    workflow::GateClass,
    workflow::MemberRole,
    workflow::ReviewVerdict,
    workflow::RunMode,
    workflow::RunState,
    workflow::ScheduleRunState,
    workflow::StepState,
    workflow::SubmissionStage,
    workflow::TaskState,
);

/// The badge of a protobuf enum's value.
pub fn state(value: impl State) -> Html {
    state_named(&word(value))
}

/// The badge of a state that a service sends as text.
pub fn state_named(word: &str) -> Html {
    let tones = [(Tone::Good, GOOD), (Tone::Bad, BAD), (Tone::Warn, WAITING)];
    let is_word = |known: &str| known == word.replace(' ', "_");
    let tone = tones.iter().find(|(_, words)| words.split(',').any(is_word)).map_or(Tone::Plain, |(tone, _)| *tone);
    badge(tone, translate("state", word))
}

/// `AwaitingApproval` is `awaiting_approval`.
fn word(value: impl State) -> String {
    let mut words = String::new();
    for letter in format!("{value:?}").chars() {
        if letter.is_ascii_uppercase() && !words.is_empty() {
            words.push('_');
        }
        words.push(letter.to_ascii_lowercase());
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reader::phrase_id;

    /// A route's `answers`, a finding's `severity`, a score's `verdict` and an audit entry's `outcome`.
    const SENT_AS_TEXT: &str =
        "all,mentions,nothing,error,warning,reject,review,fast_track,rehearsed,granted,revoked,held";

    #[test]
    fn every_state_has_its_phrase() {
        let mut words = every_state();
        assert!(words.contains(&"awaiting_approval".to_owned()));
        words.extend([SENT_AS_TEXT, GOOD, BAD, WAITING].iter().flat_map(|list| list.split(',')).map(str::to_owned));
        words.retain(|word| !crate::PHRASES.has(&phrase_id("state", word)));
        assert_eq!(words, [""; 0]);
    }

    #[test]
    fn an_unknown_state_is_shown_as_it_came() {
        assert_eq!(state_named("<new>").to_string(), "<span class=\"badge \">&#60;new&#62;</span>");
    }
}
