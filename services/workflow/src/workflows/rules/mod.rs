//! What a well-formed workflow file can still get wrong.

mod names;
mod steps;
mod validators;

use std::collections::HashSet;

use guildhall_config::{Config, ConfigError, Secret, nearest};
use guildhall_domain::Audience;
use guildhall_proto::tools::ScriptFile;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::file::{Code, File, IfDenied, is_for_a_key};
use crate::schedules::Timing;

const MAX_STEPS: usize = 50;
const MAX_SOURCES: usize = 50;

pub fn faults(file: &File, own_files: &[ScriptFile], config: &Config) -> Vec<ConfigError> {
    let mut rules = Rules { file, own_files, config, faults: Vec::new() };
    if file.steps.len() > MAX_STEPS || file.sources.len() > MAX_SOURCES {
        rules.refuse(
            "steps",
            format!("a workflow has at most {MAX_STEPS} steps and {MAX_SOURCES} sources"),
            "split it",
        );
        return rules.faults;
    }
    rules.top_level_keys();
    rules.inputs();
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
    own_files: &'a [ScriptFile],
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

    fn inputs(&mut self) {
        let file = self.file;
        let is_one_variable =
            |secret: &Secret| matches!(&secret.variables()[..], [name] if *secret == Secret::variable(name));
        if file.webhook.as_ref().is_some_and(|webhook| !is_one_variable(&webhook.secret)) {
            self.refuse("webhook.secret", "the secret is not one variable", "write \"${NAME}\", and set NAME in .env");
        }
        let Some(schema) = &file.input_schema else { return };
        self.schema("inputSchema", schema);
        if !schema["properties"].is_object() {
            self.refuse("inputSchema", "it names no input", "list the inputs under `properties`");
        }
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for name in required.filter(|name| file.schedule.is_some() && !file.inputs.contains_key(*name)) {
            let message = format!("a scheduled run would lack the input {name:?}");
            self.refuse("inputSchema.required", message, "give it a value in `inputs`");
        }
        for (name, value) in &file.inputs {
            let own = jsonschema::validator_for(&schema["properties"][name]).ok();
            if let Some(error) = own.and_then(|own| Some(own.validate(value).err()?.masked().to_string())) {
                self.refuse(
                    &format!("inputs.{name}"),
                    format!("it does not meet inputSchema: {error}"),
                    "correct one of the two",
                );
            }
        }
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
            for (name, _) in
                source.headers.iter().filter(|(name, value)| is_for_a_key(name) && value.variables().is_empty())
            {
                let message = format!("the header {name} holds a key, and this file is stored with each version");
                self.refuse(
                    &format!("sources[{index}].headers.{name}"),
                    message,
                    "write \"${NAME}\" for the key, and set NAME in .env",
                );
            }
            if let Some(tz) = source.tz.as_deref().filter(|tz| TimeZone::get(tz).is_err()) {
                let fix = "write an IANA name, such as Asia/Seoul";
                self.refuse(&format!("sources[{index}].tz"), format!("there is no time zone {tz:?}"), fix);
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
        for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.if_denied == Some(IfDenied::Continue)) {
            if step.inputs.iter().any(|input| input == render.artifact()) {
                let fix = "remove ifDenied, so that a denial stops the post";
                self.refuse(
                    &format!("steps[{index}].ifDenied"),
                    "a post that was denied would still be delivered",
                    fix,
                );
            }
        }
        let others =
            steps.iter().enumerate().filter(|(_, step)| !matches!(step.code, Some(Code::Validate | Code::Render)));
        for (index, step) in others.filter(|(_, step)| step.needs.iter().any(|input| validate.inputs.contains(input))) {
            let message =
                format!("the step {:?} reads the output before it is validated, so it may read a draft", step.id);
            self.refuse(&format!("steps[{index}].inputs"), message, format!("read {:?} instead", validate.artifact()));
        }
    }
}
