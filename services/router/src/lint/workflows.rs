//! The one thing that lint needs from the workflow files, which are another service's to check.

use guildhall_config::{Home, parse_json5, read_text};

const MAX_FILES: usize = 200;

/// The agents that the home's workflows give a step to, or post in the name of.
pub fn workflow_agents(home: &Home) -> Vec<String> {
    let paths = std::fs::read_dir(home.root().join("workflows")).into_iter().flatten().flatten().map(|it| it.path());
    let paths = paths.filter(|path| path.is_file() && path.extension().is_some_and(|extension| extension == "json5"));
    let mut agents = Vec::new();
    for workflow in paths.take(MAX_FILES).filter_map(|path| parse_json5(&read_text(&path).ok()?).ok()) {
        let steps = workflow["steps"].as_array().into_iter().flatten();
        agents.extend(steps.filter_map(|step| step["agent"].as_str()).map(str::to_owned));
        agents.extend(workflow["delivery"]["as"].as_str().map(str::to_owned));
    }
    agents
}
