//! A task's tries. Work that is not accepted goes back to its doer once.

use guildhall_proto::workflow::{TaskAttempt, TaskState};

use super::step::{Next, Step};
use super::{briefing, ending, turns};

const MAX_ATTEMPTS: usize = 2;

pub fn start(step: &mut Step) -> Next {
    let text = match step.task.attempts.last() {
        None => briefing::hand_off(&step.task),
        Some(last) => briefing::sent_back(&step.task, last),
    };
    step.task.attempts.push(TaskAttempt::default());
    step.enter(TaskState::Working);
    if !step.hand_off.harness.is_empty() {
        return Next::Now;
    }
    turns::queue_doer(step, text);
    Next::AfterTurn
}

/// For a try that has differences. After the last try, the task ends as unverified.
pub fn send_back(step: &mut Step) -> Next {
    if step.task.attempts.len() < MAX_ATTEMPTS { start(step) } else { ending::end(step, TaskState::Unverified) }
}
