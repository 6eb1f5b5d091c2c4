//! A test or shadow run makes no outward effect. The tool service records them, for every turn of the run's lineage.

use guildhall_proto::common::{Lineage, RehearsedCall};
use guildhall_proto::workflow::RunMode;
use serde_json::json;

use super::file::File;
use super::records::run_key;
use super::run::Pass;
use crate::text::head;

const MAX_LISTED: usize = 10;
const NOT_RUN: &str = "not run, since its harness has the network and this run is not live";

impl Pass<'_> {
    /// The lineage of the run's turns and tasks.
    pub fn lineage(&self) -> Lineage {
        let rehearsed_run_id = if self.run.mode() == RunMode::Live { String::new() } else { self.run.id.clone() };
        Lineage { turns: Vec::new(), jobs: vec![run_key(&self.run.id)], rehearsed_run_id }
    }

    /// Nothing can hold back what a harness does on the network, so its step is recorded, and gets an empty result.
    pub fn stands_in_for_harness(&mut self, file: &File, index: usize, goal: &str) -> bool {
        let (step, config) = (&file.steps[index], self.snapshot.config());
        let harness = step.task.as_ref().map_or("", |task| &task.harness);
        if self.run.mode() == RunMode::Live || !config.harness_has_network(harness) {
            return false;
        }
        let call = RehearsedCall {
            agent_id: step.agent.clone().unwrap_or_default(),
            tool: "exec".to_owned(),
            title: format!("run the harness `{harness}`"),
            arguments: head(goal, 8000),
            needs_approval: false,
        };
        self.commit.record_rehearsed(&self.run.id, &call, config.run_retention());
        let artifact = json!({"task": "", "summary": NOT_RUN, "changed": [], "diff": "", "branch": ""});
        self.finish_step(file, index, &artifact, NOT_RUN);
        true
    }
}

/// What the owners read under a shadow run's output.
pub fn summary(run_id: &str, calls: &[RehearsedCall]) -> String {
    if calls.is_empty() {
        return String::new();
    }
    let listed = calls.iter().take(MAX_LISTED).map(|call| format!("\n- {} would {}", call.agent_id, call.title));
    format!(
        "\n\nNot done, since the run is not live (`guildhall workflow show {run_id}` has more):{}",
        listed.collect::<String>()
    )
}
