//! What work follows from, and the marks that stop it.
//!
//! Work is stopped by marking one turn, task or run. All that follows from it names it in its lineage, so work that is
//! queued a moment after the mark is stopped too, and a commit can require that there is no mark.

use std::time::Duration;

use guildhall_domain::{JobId, TurnId};
use guildhall_proto::common::{Ancestor, Lineage, Turn};
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError};

const WATCH_INTERVAL: Duration = Duration::from_millis(200);

/// The lineage of whatever this turn starts: its own, and the turn itself.
pub fn lineage_after(turn: &Turn) -> Lineage {
    let mut lineage = turn.lineage.clone().unwrap_or_default();
    if !turn.id.is_empty() && lineage.turns.iter().all(|ancestor| ancestor.turn_id != turn.id) {
        let (turn_id, agent_id) = (turn.id.clone(), turn.agent_id.clone());
        lineage.turns.push(Ancestor { turn_id, agent_id, session_id: turn.session_id().into() });
    }
    if turn.job().is_some() && !lineage.jobs.contains(&turn.report_to) {
        lineage.jobs.push(turn.report_to.clone());
    }
    lineage
}

fn turn_mark(turn_id: &str) -> String {
    format!("stopped:turn:{turn_id}")
}

fn job_mark(job: &str) -> String {
    format!("stopped:job:{job}")
}

fn marks(lineage: &Lineage) -> Vec<String> {
    let turns = lineage.turns.iter().map(|ancestor| turn_mark(&ancestor.turn_id));
    turns.chain(lineage.jobs.iter().map(|job| job_mark(job))).collect()
}

impl Commit {
    /// Stops a turn and all that follows from it. `why` is a whole sentence.
    pub fn stop_turn(&mut self, turn_id: &TurnId, why: &str) -> &mut Self {
        self.mark(&turn_mark(turn_id), why)
    }

    /// Stops a task or a run, and all that follows from it.
    pub fn stop_job(&mut self, job: &JobId, why: &str) -> &mut Self {
        let job = job.to_string();
        self.mark(&job_mark(&job), why).sweep(&job)
    }

    /// A second mark does not replace the first one's reason.
    fn mark(&mut self, key: &str, why: &str) -> &mut Self {
        self.write(redis::cmd("SET").arg(key).arg(why).arg("NX").arg("EX").arg(RETENTION.as_secs()))
    }

    /// Makes the commit a conflict if anything in the lineage has been stopped.
    pub fn expect_not_stopped(&mut self, lineage: &Lineage) -> &mut Self {
        marks(lineage).iter().fold(self, |commit, mark| commit.expect_absent(mark))
    }
}

impl Store {
    /// Why work of this lineage must not go on, if it must not.
    pub async fn why_stopped(&self, lineage: &Lineage) -> Result<Option<String>, StoreError> {
        let marks = marks(lineage);
        if marks.is_empty() {
            return Ok(None);
        }
        let reasons: Vec<Option<String>> = self.query(redis::cmd("MGET").arg(marks)).await?;
        Ok(reasons.into_iter().flatten().next())
    }

    /// The same for the turn's own mark, which can be read before the turn is.
    pub async fn why_turn_stopped(&self, turn_id: &TurnId) -> Result<Option<String>, StoreError> {
        self.query(&Cmd::get(turn_mark(turn_id))).await
    }

    /// Returns the reason once the work is stopped. It reads nothing for work that is quickly done.
    pub async fn until_stopped(&self, lineage: &Lineage) -> String {
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            if let Ok(Some(why)) = self.why_stopped(lineage).await {
                return why;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lineage_gains_each_turn_and_job_once_and_keeps_its_rehearsal() {
        let lineage = Some(Lineage { rehearsed_run_id: "brief-1".into(), ..Lineage::default() });
        let step = Turn { id: "a".into(), report_to: "run:brief-1".into(), lineage, ..Turn::default() };
        let sequel = Turn { id: "b".into(), lineage: Some(lineage_after(&step)), ..step };
        let after = lineage_after(&Turn { lineage: Some(lineage_after(&sequel)), ..sequel });
        assert_eq!(marks(&after), ["stopped:turn:a", "stopped:turn:b", "stopped:job:run:brief-1"]);
        assert_eq!(after.rehearsed_run_id, "brief-1");
    }
}
