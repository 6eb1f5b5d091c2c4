//! What a well-formed config can still get wrong: names that lead nowhere.

use std::collections::HashSet;

use crate::{Config, ConfigError, nearest};

pub(super) fn check(config: &Config) -> Vec<ConfigError> {
    let ids: HashSet<&str> = config.agents.list.iter().map(|agent| agent.id.as_str()).collect();
    let bindings = config.bindings.iter().enumerate();
    bindings
        .filter(|(_, binding)| !ids.contains(binding.agent_id.as_str()))
        .map(|(index, binding)| {
            let fix = match nearest(&binding.agent_id, &ids) {
                Some(id) => format!("did you mean {id:?}?"),
                None => "add it to agents.list".to_owned(),
            };
            ConfigError::new("unknown-agent", format!("there is no agent {:?}", binding.agent_id), fix)
                .at(format!("bindings[{index}].agentId"))
        })
        .collect()
}
