//! Whether a reply that came to its end can be used.

use super::failure::{Failure, Flaw, Kind, quoted};
use super::wire::{Received, Stop};
use crate::guard::markup::{self, WrittenCalls};
use crate::prompt::Toolset;

/// What the caller needs of a reply.
#[derive(Clone, Copy)]
pub struct Needs {
    /// That it is not cut off.
    pub whole: bool,
    /// That it is not empty. A turn whose tools have posted its answer may have nothing to add.
    pub words: bool,
}

/// Leaves the reply's calls as the journal takes them. `cut_off` says which limit it reached, if it reached one.
pub fn judge(reply: &mut Received, tools: &Toolset, cut_off: Option<&str>, needs: Needs) -> Result<(), Failure> {
    let flawed = |flaw, reason: String| Err(Failure::new(Kind::Repairable(flaw), reason));
    match &reply.stop {
        Some(Stop::Refused(words)) => {
            return Err(Failure::new(Kind::Rejected, format!("it declined to answer ({})", quoted(words))));
        }
        Some(Stop::Abnormal(words)) => {
            return Err(Failure::new(Kind::Passing, format!("it stopped early ({})", quoted(words))));
        }
        Some(Stop::BadCall(words)) => {
            return flawed(Flaw::BadCall, format!("its tool call was malformed ({})", quoted(words)));
        }
        Some(Stop::Overflow) => {
            return flawed(Flaw::TooLong, "its context window filled up. Start afresh with /new".to_owned());
        }
        Some(Stop::Finished | Stop::Length) | None => {}
    }
    let answer = markup::answer(&reply.text);
    let is_empty = answer.trim().is_empty();
    let written = match reply.calls.is_empty() && tools.names().next().is_some() {
        true => markup::written_calls(&answer, |name| tools.has(name)),
        false => WrittenCalls::None,
    };
    let has_calls = !reply.calls.is_empty() || written != WrittenCalls::None;
    if let Some(cause) = cut_off.filter(|_| has_calls || is_empty || needs.whole) {
        return flawed(Flaw::CutOff, format!("its reply was {cause}"));
    }
    match written {
        WrittenCalls::Whole(calls) => (reply.calls, reply.text, reply.state) = (calls, String::new(), None),
        WrittenCalls::Doubtful => {
            let reason = "it wrote a tool call as text. Check that its server has tool calling turned on";
            return flawed(Flaw::BadCall, reason.to_owned());
        }
        WrittenCalls::None if is_empty && !has_calls && needs.words => {
            return flawed(Flaw::EmptyReply, "its reply was empty".to_owned());
        }
        WrittenCalls::None => {}
    }
    reply.calls.iter_mut().for_each(|call| tools.to_journal(call));
    reply.check_bounds()
}
