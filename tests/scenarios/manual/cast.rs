//! The model's part: each agent says the lines that the page gives it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use guildhall_tests::{FakeModel, ModelRequest, Reply, json};

/// The replies that each agent has yet to give, by its name.
#[derive(Clone, Default)]
pub struct Cast(Arc<Mutex<HashMap<String, VecDeque<Reply>>>>);

impl Cast {
    /// `otherwise` answers for an agent that has nothing left to say.
    pub fn direct(&self, model: &FakeModel, otherwise: fn(&ModelRequest) -> Reply) {
        let parts = self.0.clone();
        model.respond(move |request| {
            if request.system.contains("You are being tested") {
                return passing_the_test(request);
            }
            let mut parts = parts.lock().unwrap();
            let part = parts.iter_mut().find(|(name, _)| request.system.contains(&format!("You are {name}, an agent")));
            part.and_then(|(_, replies)| replies.pop_front()).unwrap_or_else(|| otherwise(request))
        });
    }

    pub fn give(&self, agent: &str, replies: impl IntoIterator<Item = Reply>) {
        self.0.lock().unwrap().entry(agent.to_owned()).or_default().extend(replies);
    }

    /// The agents that were never asked for a reply that they were given.
    pub fn unheard(&self) -> Vec<String> {
        self.0.lock().unwrap().iter().filter(|(_, left)| !left.is_empty()).map(|(name, _)| name.clone()).collect()
    }
}

/// Set-up has the model call a tool, and repeat its result.
fn passing_the_test(request: &ModelRequest) -> Reply {
    request.tool_results().first().map_or_else(|| Reply::call(&request.tools[0], json!({})), |word| Reply::text(*word))
}
