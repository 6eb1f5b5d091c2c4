//! What a well-formed workflow file can still get wrong.

use std::collections::HashSet;

use guildhall_config::{Config, ConfigError, nearest};
use guildhall_domain::Audience;
use guildhall_domain::tool::canonical_tool;
use guildhall_policy::ToolPolicy;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::file::{Code, File, Rule, Step};
use super::steps::placeholders;
use crate::names::{NAME_RULE, is_name};
use crate::schedules::Timing;

const MAX_STEPS: usize = 50;
const MAX_SOURCES: usize = 50;

pub fn faults(file: &File, config: &Config) -> Vec<ConfigError> {
    let mut rules = Rules { file, config, faults: Vec::new() };
    if file.steps.len() > MAX_STEPS || file.sources.len() > MAX_SOURCES {
        rules.refuse(
            "steps",
            format!("a workflow has at most {MAX_STEPS} steps and {MAX_SOURCES} sources"),
            "split it",
        );
        return rules.faults;
    }
    rules.top_level_keys();
    rules.sources();
    for (index, step) in file.steps.iter().enumerate() {
        rules.step(index, step);
    }
    rules.validators();
    rules.ending();
    rules.faults
}

struct Rules<'a> {
    file: &'a File,
    config: &'a Config,
    faults: Vec<ConfigError>,
}

impl Rules<'_> {
    fn refuse(&mut self, path: &str, message: impl Into<String>, fix: impl Into<String>) {
        self.faults.push(ConfigError::new("invalid-workflow", message, fix).at(path));
    }

    /// Requires a name to be one of those known.
    fn known<'n>(&mut self, path: &str, what: &str, name: &str, known: impl Iterator<Item = &'n str>) {
        let known: Vec<&str> = known.collect();
        if !known.contains(&name) {
            let fix = match nearest(name, &known) {
                Some(near) => format!("did you mean {near:?}?"),
                None if known.is_empty() => "declare it first".to_owned(),
                None => format!("write one of: {}", known.join(", ")),
            };
            self.refuse(path, format!("there is no {what} {name:?}"), fix);
        }
    }

    fn agent(&mut self, path: &str, id: &str) {
        self.known(path, "agent", id, self.config.agents.list.iter().map(|agent| agent.id.as_str()));
    }

    fn schema(&mut self, path: &str, schema: &Value) {
        if let Err(error) = jsonschema::validator_for(schema) {
            let inside = error.instance_path().to_string().replace('/', ".");
            self.refuse(&format!("{path}{inside}"), format!("{path} is not a JSON Schema: {error}"), "correct it");
        }
    }

    fn top_level_keys(&mut self) {
        let (file, config) = (self.file, self.config);
        if let Some(Err(bad)) = file.when(config).map(|when| Timing::parse(&when)) {
            self.refuse(&format!("schedule.{}", bad.key), bad.message, bad.fix);
        }
        if let Some(Err(bad)) = file.audience.as_ref().map(|audience| audience.parse::<Audience>()) {
            self.refuse("audience", bad.to_string(), "correct it, or remove it");
        }
        if let Err(bad) = file.destination(config) {
            self.refuse("delivery.to", bad.message, bad.fix);
        }
        if !file.delivery.agent.is_empty() {
            self.agent("delivery.as", &file.delivery.agent);
        }
        let gate = super::gate::limits(&file.gate, &config.workflows.gate);
        if gate.accepted_days > gate.days {
            let message = format!("no version can have {} accepted days out of {}", gate.accepted_days, gate.days);
            self.refuse("gate.acceptedDays", message, "lower acceptedDays, or raise days");
        }
        self.schema("output", &file.output);
    }

    fn sources(&mut self) {
        let mut names = HashSet::new();
        for (index, source) in self.file.sources.iter().enumerate() {
            if !names.insert(&source.name) {
                self.refuse(
                    &format!("sources[{index}].name"),
                    format!("two sources are named {:?}", source.name),
                    "rename one",
                );
            }
            if let Some(tz) = source.tz.as_deref().filter(|tz| TimeZone::get(tz).is_err()) {
                let fix = "write an IANA name, such as Asia/Seoul";
                self.refuse(&format!("sources[{index}].tz"), format!("there is no time zone {tz:?}"), fix);
            }
        }
    }

    fn step(&mut self, index: usize, step: &Step) {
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
        for input in &step.inputs {
            self.known(&format!("{path}.inputs"), "earlier artifact", input, earlier.iter().map(Step::artifact));
        }
        let is_task = step.agent.is_some() && step.task.is_some();
        let keys = [
            ("sources", step.sources.is_some(), step.code == Some(Code::ReadFeeds)),
            ("inputs", !step.inputs.is_empty(), step.code != Some(Code::ReadFeeds)),
            ("hours", step.hours.is_some(), step.code == Some(Code::Window)),
            ("template", step.template.is_some(), step.code == Some(Code::Render)),
            ("skill", step.skill.is_some(), step.agent.is_some()),
            ("prompt", step.prompt.is_some(), step.agent.is_some()),
            ("model", step.model.is_some(), step.agent.is_some()),
            ("tools", step.tools.is_some(), step.agent.is_some()),
            ("task", step.task.is_some(), step.agent.is_some()),
            ("schema", step.schema.is_some(), step.agent.is_some() && !is_task),
            ("whenEmpty", step.when_empty.is_some(), step.agent.is_some() && !step.inputs.is_empty()),
        ];
        for (key, ..) in keys.into_iter().filter(|(_, is_set, applies)| *is_set && !applies) {
            self.refuse(
                &format!("{path}.{key}"),
                format!("`{key}` does nothing in the step {:?}", step.id),
                "remove it",
            );
        }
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
        let lacks = match code {
            Code::ReadFeeds if self.file.sources.is_empty() => Some("the file's `sources`"),
            Code::ReadFeeds => None,
            Code::Validate | Code::Render if step.inputs.len() != 1 => Some("exactly one artifact in `inputs`"),
            _ if step.inputs.is_empty() => Some("`inputs`"),
            Code::Window if step.hours.is_none() => Some("`hours`"),
            Code::Render if step.template.is_none() => Some("a `template`"),
            _ => None,
        };
        if let Some(lack) = lacks {
            self.refuse(path, format!("the step {:?} needs {lack}", step.id), "add that");
        }
        for name in step.sources.iter().flatten() {
            let sources = self.file.sources.iter().map(|source| source.name.as_str());
            self.known(&format!("{path}.sources"), "source", name, sources);
        }
        let Some(template) = &step.template else { return };
        if template.heading.is_empty() && template.row.is_empty() {
            self.refuse(&format!("{path}.template"), "the template is empty", "give it a heading or a row");
        }
        for field in placeholders(&template.heading).filter(|field| *field != "date") {
            self.field(&format!("{path}.template.heading"), &self.file.output, field);
        }
        for field in placeholders(&template.row) {
            self.row_field(&format!("{path}.template.row"), &template.each, field);
        }
    }

    /// Where a schema lists its properties, a field must be one of them.
    fn field(&mut self, path: &str, schema: &Value, field: &str) {
        if let Some(properties) = schema["properties"].as_object() {
            self.known(path, "output field", field, properties.keys().map(String::as_str));
        }
    }

    fn row_field(&mut self, path: &str, each: &str, field: &str) {
        let output = &self.file.output;
        if each.is_empty() && output["type"] == "object" {
            return self.refuse(path, "the output is an object, so it has no rows", "name its list with `each`");
        }
        if !each.is_empty() {
            self.field(path, output, each);
        }
        let list = if each.is_empty() { output } else { &output["properties"][each] };
        self.field(path, &list["items"], field);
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
        if let Some(schema) = &step.schema {
            self.schema(&format!("{path}.schema"), schema);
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

    fn validators(&mut self) {
        let file = self.file;
        let before_validate = || file.steps.iter().take_while(|step| step.code != Some(Code::Validate));
        for (index, validator) in file.validators.iter().enumerate() {
            let path = format!("validators[{index}]");
            for field in [&validator.field].into_iter().chain(&validator.time_field) {
                self.row_field(&format!("{path}.field"), &validator.each, field);
            }
            match (validator.rule, &validator.artifact, &validator.time_field, &validator.input) {
                (Rule::Unique, None, None, None) => {}
                (Rule::Evidence, Some(artifact), _, None) => {
                    let collected = before_validate().filter(|step| !file.is_validated(step)).map(Step::artifact);
                    self.known(&format!("{path}.artifact"), "collected artifact", artifact, collected);
                }
                (Rule::OneOf, None, None, Some(input)) => {
                    let lists = file.inputs.iter().filter(|(_, value)| value.is_array()).map(|(name, _)| name.as_str());
                    self.known(&format!("{path}.input"), "list in `inputs` named", input, lists);
                }
                _ => self.refuse(
                    &path,
                    "its keys don't fit its rule",
                    "evidence takes `artifact` and may take `timeField`; one-of takes `input`; unique takes none",
                ),
            }
        }
    }

    /// Only a validated output can be delivered.
    fn ending(&mut self) {
        let steps = &self.file.steps;
        let with = |code| steps.iter().enumerate().filter(|(_, step)| step.code == Some(code)).collect::<Vec<_>>();
        let (&[(_, validate)], &[(index, render)]) = (with(Code::Validate).as_slice(), with(Code::Render).as_slice())
        else {
            return self.refuse(
                "steps",
                "a workflow has exactly one validate step and one render step",
                "end it with those two",
            );
        };
        if render.inputs != [validate.artifact()] {
            let fix = format!("write inputs: [{:?}]", validate.artifact());
            self.refuse(&format!("steps[{index}].inputs"), "only a validated output may be rendered", fix);
        }
        let others =
            steps.iter().enumerate().filter(|(_, step)| !matches!(step.code, Some(Code::Validate | Code::Render)));
        for (index, step) in others.filter(|(_, step)| step.inputs.iter().any(|input| validate.inputs.contains(input)))
        {
            let message =
                format!("the step {:?} reads the output before it is validated, so it may read a draft", step.id);
            self.refuse(&format!("steps[{index}].inputs"), message, format!("read {:?} instead", validate.artifact()));
        }
    }
}
