//! Whether a reply that came to its end can be used.

use guildhall_text::say;

use super::failure::{Diagnosis, Failure, Flaw, quoted};
use super::wire::{Received, Stop};
use crate::localized::Localized;
use crate::prompt::Toolset;
use crate::reply::markup::{self, WrittenCalls};

/// What the caller needs of a reply.
#[derive(Clone, Copy)]
pub struct Needs {
    /// That it is not cut off.
    pub whole: bool,
    /// That it is not empty. A turn whose tools have posted its answer may have nothing to add.
    pub words: bool,
}

/// Also rewrites the reply's calls for the journal. `cut_off` names the length limit that it reached, if any.
pub fn validate(
    reply: &mut Received,
    tools: &Toolset,
    cut_off: Option<&Localized>,
    needs: Needs,
) -> Result<(), Failure> {
    use Diagnosis::{Rejected, Repairable, Transient};
    match &reply.stop {
        Some(Stop::Refused(words)) => {
            return Err(Failure::new(Rejected, |language| say!(language, "model-declined")).with_detail(&quoted(words)));
        }
        Some(Stop::Abnormal(words)) => {
            let failure = Failure::new(Transient, |language| say!(language, "model-stopped-early"));
            return Err(failure.with_detail(&quoted(words)));
        }
        Some(Stop::BadCall(words)) => {
            let failure = Failure::new(Repairable(Flaw::BadCall), |language| say!(language, "model-bad-call"));
            return Err(failure.with_detail(&quoted(words)));
        }
        Some(Stop::Overflow) => {
            return Err(Failure::new(Repairable(Flaw::TooLong), |language| say!(language, "model-window-full")));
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
        let reason = |language| say!(language, "model-cut-off", limit = cause.get(language));
        return Err(Failure::new(Repairable(Flaw::CutOff), reason));
    }
    match written {
        WrittenCalls::Whole(calls) => (reply.calls, reply.text, reply.state) = (calls, String::new(), None),
        WrittenCalls::Doubtful => {
            return Err(Failure::new(Repairable(Flaw::BadCall), |language| say!(language, "model-call-as-text")));
        }
        WrittenCalls::None if is_empty && !has_calls && needs.words => {
            return Err(Failure::new(Repairable(Flaw::EmptyReply), |language| say!(language, "model-empty-reply")));
        }
        WrittenCalls::None => {}
    }
    reply.calls.iter_mut().for_each(|call| tools.to_journal(call));
    reply.check_bounds()
}
