//! What each kind of step must have, and may not.

use guildhall_domain::tool::canonical_tool;
use guildhall_policy::ToolPolicy;

use super::Rules;
use crate::names::{NAME_RULE, is_name};
use crate::workflows::file::{Code, Format, INPUTS, Step, Template};

impl Rules<'_> {
    pub(super) fn step(&mut self, index: usize, step: &Step) {
        let (path, earlier) = (format!("steps[{index}]"), &self.file.steps[..index]);
        for (key, name) in [("id", step.id.as_str()), ("output", step.artifact())] {
            if !is_name(name) {
                return self.refuse(&format!("{path}.{key}"), format!("{name:?} can't be a name"), NAME_RULE);
            }
        }
        if earlier.iter().any(|other| other.id == step.id || other.artifact() == step.artifact()) {
            self.refuse(
                &format!("{path}.id"),
                format!("an earlier step has the id or output of {:?}", step.id),
                "rename one",
            );
        }
        // A script reads nothing but its standard input, so it may list the workflow's inputs too.
        let more = (step.code == Some(Code::Script)).then_some(INPUTS);
        for input in &step.inputs {
            self.known(
                &format!("{path}.inputs"),
                "earlier artifact",
                input,
                earlier.iter().map(Step::artifact).chain(more),
            );
        }
        let is = |codes: &[Code]| step.code.is_some_and(|code| codes.contains(&code));
        let shows = is(&[Code::Render, Code::Approval]);
        let is_task = step.agent.is_some() && step.task.is_some();
        let keys = [
            ("sources", step.sources.is_some(), step.code == Some(Code::ReadFeeds)),
            ("inputs", !step.inputs.is_empty(), step.code != Some(Code::ReadFeeds)),
            ("hours", step.hours.is_some(), step.code == Some(Code::Window)),
            ("template", step.template.is_some(), shows),
            ("templateFile", step.template_file.is_some(), shows && step.template.is_none()),
            ("each", step.each.is_some(), !is(&[Code::ReadFeeds, Code::Validate, Code::Render])),
            ("maxItems", step.max_items.is_some(), step.each.is_some()),
            (
                "otherwise",
                step.otherwise.is_some(),
                !is(&[Code::Validate, Code::Render])
                    && (step.when.is_some() || is(&[Code::Fetch]) || step.network.is_some()),
            ),
            ("source", step.source.is_some(), is(&[Code::Fetch])),
            ("url", step.url.is_some(), is(&[Code::Fetch])),
            ("query", step.query.is_some(), is(&[Code::Fetch])),
            ("keep", step.keep.is_some(), is(&[Code::Filter])),
            ("sortBy", step.sort_by.is_some(), is(&[Code::Filter])),
            ("descending", step.descending.is_some(), step.sort_by.is_some()),
            ("limit", step.limit.is_some(), is(&[Code::Filter])),
            ("value", step.value.is_some(), is(&[Code::Compute])),
            ("command", step.command.is_some(), is(&[Code::Script])),
            ("network", step.network.is_some(), is(&[Code::Script])),
            ("secrets", step.secrets.is_some(), is(&[Code::Script])),
            ("timeoutSeconds", step.timeout_seconds.is_some(), is(&[Code::Script])),
            ("ifDenied", step.if_denied.is_some(), is(&[Code::Approval])),
            ("skill", step.skill.is_some(), step.agent.is_some()),
            ("prompt", step.prompt.is_some(), step.agent.is_some()),
            ("model", step.model.is_some(), step.agent.is_some()),
            ("tools", step.tools.is_some(), step.agent.is_some()),
            ("task", step.task.is_some(), step.agent.is_some()),
            ("schema", step.schema.is_some(), step.agent.is_some() && !is_task || is(&[Code::Script, Code::Fetch])),
            ("whenEmpty", step.when_empty.is_some(), step.agent.is_some() && !step.inputs.is_empty()),
        ];
        for (key, ..) in keys.into_iter().filter(|(_, is_set, applies)| *is_set && !applies) {
            self.refuse(
                &format!("{path}.{key}"),
                format!("`{key}` does nothing in the step {:?}", step.id),
                "remove it",
            );
        }
        if let Some(schema) = &step.schema {
            self.schema(&format!("{path}.schema"), schema);
        }
        self.expressions(index, step);
        match (step.code, &step.agent) {
            (Some(code), None) => self.code_step(&path, step, code),
            (None, Some(agent)) => self.agent_step(&path, step, agent),
            _ => self.refuse(
                &path,
                format!("the step {:?} needs one of `code` and `agent`", step.id),
                "give it exactly one",
            ),
        }
    }

    fn code_step(&mut self, path: &str, step: &Step, code: Code) {
        let has_template = step.template.is_some() || step.template_file.is_some();
        let lacks = match code {
            Code::ReadFeeds if self.file.sources.iter().all(|it| it.format != Format::Feed) => {
                Some("a feed in the file's `sources`")
            }
            Code::Fetch if step.source.is_none() => Some("a `source`"),
            Code::Compute if step.value.is_none() => Some("a `value`"),
            Code::Script if step.command.is_none() => Some("a `command`"),
            Code::Approval if matches!(step.template, Some(Template::Rows(_))) => Some("a `template` that is text"),
            Code::Approval if step.inputs.is_empty() && !has_template && step.each.is_none() => {
                Some("`inputs` to show, or a `template`")
            }
            Code::ReadFeeds | Code::Fetch | Code::Compute | Code::Script | Code::Approval => None,
            Code::Validate | Code::Render if step.inputs.len() != 1 => Some("exactly one artifact in `inputs`"),
            _ if step.inputs.is_empty() && step.each.is_none() => Some("`inputs`"),
            Code::Window if step.hours.is_none() => Some("`hours`"),
            Code::Filter if step.keep.is_none() && step.sort_by.is_none() && step.limit.is_none() => {
                Some("`keep`, `sortBy` or `limit`")
            }
            Code::Render if !has_template => Some("a `template`"),
            _ => None,
        };
        if let Some(lack) = lacks {
            self.refuse(path, format!("the step {:?} needs {lack}", step.id), "add that");
        }
        let sources = &self.file.sources;
        for name in step.sources.iter().flatten() {
            let feeds = sources.iter().filter(|it| it.format == Format::Feed).map(|it| it.name.as_str());
            self.known(&format!("{path}.sources"), "feed among the sources named", name, feeds);
        }
        let Some(name) = &step.source else { return };
        self.known(&format!("{path}.source"), "source", name, sources.iter().map(|it| it.name.as_str()));
        if sources.iter().any(|source| source.name == *name && source.format == Format::Feed) {
            let fix = "give the source `format: \"json\"`, \"csv\" or \"page\", or read it with read-feeds";
            self.refuse(&format!("{path}.source"), format!("the source {name:?} is a feed"), fix);
        }
    }

    fn agent_step(&mut self, path: &str, step: &Step, id: &str) {
        self.agent(&format!("{path}.agent"), id);
        if step.skill.is_none() && step.prompt.is_none() {
            self.refuse(
                path,
                format!("the step {:?} does not say what {id} is to do", step.id),
                "give it a skill or a prompt",
            );
        }
        if let Some(harness) = step.task.as_ref().map(|task| &task.harness).filter(|name| !name.is_empty()) {
            let usable =
                self.config.tasks.harnesses.iter().filter(|(_, harness)| harness.agents.iter().any(|it| it == id));
            self.known(
                &format!("{path}.task.harness"),
                &format!("harness for {id} named"),
                harness,
                usable.map(|(name, _)| name.as_str()),
            );
        }
        let Some(policy) = self.config.agent(id).map(|agent| ToolPolicy::new(self.config, agent)) else { return };
        let is_one_tool = |entry: &&String| !entry.contains(['*', ':']);
        for tool in step.tools.iter().flatten().filter(is_one_tool).filter(|tool| !policy.allows(&canonical_tool(tool)))
        {
            let fix = format!(
                "a step can only take tools away: allow it in {}.tools, or remove it",
                self.config.agent_path(id)
            );
            self.refuse(&format!("{path}.tools"), format!("{id} does not hold the tool {tool:?}"), fix);
        }
    }
}
