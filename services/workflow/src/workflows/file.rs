//! Every key of a workflow file.
//!
//! A version's id is a digest of the keys that are serialised. An edit to any other key makes no new version.

use std::sync::LazyLock;

use guildhall_config::{
    Config, ConfigErrors, DeliveryTarget, Env, MissedRuns, Parsed, ReleaseGate, StopGate, parse_as,
};
use guildhall_domain::Audience;
use guildhall_proto::workflow::When;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::destination::{BadTarget, Destination};
use crate::engine::{Error, Result};
use crate::schedules;

pub const FOLDER: &str = "workflows";
static SCHEMA: LazyLock<Value> = LazyLock::new(|| schemars::schema_for!(File).to_value());

pub fn file_name(name: &str) -> String {
    format!("{FOLDER}/{name}.json5")
}

pub fn parse(text: &str, env: &Env) -> Result<Parsed<File>, ConfigErrors> {
    parse_as(text, &SCHEMA, env)
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct File {
    #[serde(default, skip_serializing)]
    pub description: String,
    pub schedule: Option<FileSchedule>,
    /// Whose files its agents see. Default: those of whoever gets the output.
    pub audience: Option<String>,
    /// Fixed values that every agent is shown, and that validators may name.
    #[serde(default)]
    pub inputs: Map<String, Value>,
    /// The only feeds that it reads.
    #[serde(default)]
    pub sources: Vec<FeedSource>,
    pub steps: Vec<Step>,
    /// The JSON Schema of the output.
    pub output: Value,
    #[serde(default)]
    pub validators: Vec<Validator>,
    #[serde(default)]
    pub failure: FailureRules,
    pub delivery: Delivery,
    #[serde(default, skip_serializing)]
    pub gate: ReleaseGate,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FileSchedule {
    pub cron: Option<String>,
    pub every: Option<String>,
    pub tz: Option<String>,
    pub missed: Option<MissedRuns>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FeedSource {
    pub name: String,
    #[schemars(url)]
    pub url: String,
    /// The time zone of its times that have no offset. Without it, such a time is unknown.
    pub tz: Option<String>,
}

/// One step. It has `code`, or `agent`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Step {
    pub id: String,
    /// Artifacts of earlier steps.
    #[serde(default)]
    pub inputs: Vec<String>,
    /// The name of its artifact. Default: its id.
    pub output: Option<String>,
    pub code: Option<Code>,
    /// For `read-feeds`: the sources that it reads. Default: all.
    pub sources: Option<Vec<String>>,
    /// For `window`.
    #[schemars(range(min = 1, max = 8784))]
    pub hours: Option<u32>,
    /// For `render`.
    pub template: Option<Template>,
    pub agent: Option<String>,
    pub skill: Option<String>,
    pub prompt: Option<String>,
    pub model: Option<String>,
    /// Those of the agent's tools that it keeps. Default: none, or in a task, all.
    pub tools: Option<Vec<String>>,
    /// The JSON Schema of an agent's artifact.
    pub schema: Option<Value>,
    /// The artifact, with no model call, when every input is an empty list.
    pub when_empty: Option<Value>,
    /// Makes the step a task, whose work on files is verified.
    pub task: Option<TaskStep>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    ReadFeeds,
    NormalizeUrls,
    ParseTimes,
    Window,
    Deduplicate,
    Validate,
    Render,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct TaskStep {
    pub harness: String,
    pub cwd: String,
    pub must_change: Vec<String>,
    pub must_not_touch: Vec<String>,
    pub checks: Vec<String>,
    pub gate: Option<StopGate>,
}

/// Markdown with `{field}` in it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Template {
    /// Takes `{date}`, and the output's own fields.
    pub heading: String,
    /// The output's key that holds the rows. Default: the output is the list.
    pub each: String,
    /// Takes a row's fields.
    pub row: String,
    /// What is said when there are no rows. Default: `None.`
    pub none: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Validator {
    pub rule: Rule,
    /// The output's key that holds the rows. Default: the output is the list.
    #[serde(default)]
    pub each: String,
    pub field: String,
    /// For `evidence`: the artifact that lists what was collected.
    pub artifact: Option<String>,
    /// For `evidence`: the field that must hold the collected item's time.
    pub time_field: Option<String>,
    /// For `one-of`: the list in `inputs`.
    pub input: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Evidence,
    Unique,
    OneOf,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct FailureRules {
    pub source_down: SourceDown,
    pub nothing: Nothing,
    /// How often a step is tried again.
    #[schemars(range(max = 5))]
    pub retries: u32,
    #[schemars(range(min = 1, max = 10080))]
    pub timeout_minutes: u32,
}

impl Default for FailureRules {
    fn default() -> Self {
        Self { source_down: SourceDown::ReportGap, nothing: Nothing::SayNone, retries: 2, timeout_minutes: 60 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SourceDown {
    ReportGap,
    Fail,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Nothing {
    SayNone,
    StaySilent,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Delivery {
    pub to: DeliveryTarget,
    /// The agent in whose name it is posted. No model is called, so it can't alter a word.
    #[serde(default, rename = "as")]
    pub agent: String,
}

impl Step {
    pub fn artifact(&self) -> &str {
        self.output.as_deref().unwrap_or(&self.id)
    }
}

impl File {
    pub fn when(&self, config: &Config) -> Option<When> {
        let FileSchedule { cron, every, tz, missed } = self.schedule.as_ref()?;
        Some(schedules::when(config, [cron, every, &None, tz], *missed == Some(MissedRuns::Skip)))
    }

    /// The time zone of its days, and of the times that it shows.
    pub fn zone(&self, config: &Config) -> TimeZone {
        let own = self.schedule.as_ref().and_then(|schedule| TimeZone::get(schedule.tz.as_ref()?).ok());
        own.unwrap_or_else(|| config.timezone())
    }

    /// Where its output goes, and whose files its steps see.
    pub fn destination_and_audience(&self, config: &Config) -> Result<(Destination, Audience)> {
        let destination = self.destination(config).map_err(|bad| Error::precondition(bad.to_string()))?;
        let audience = self.audience.as_ref().map_or_else(|| Ok(destination.audience(config)), |text| text.parse())?;
        Ok((destination, audience))
    }

    pub fn destination(&self, config: &Config) -> Result<Destination, BadTarget> {
        Destination::of(config, &self.delivery.agent.as_str().into(), &self.delivery.to)
    }

    pub fn step_with(&self, code: Code) -> Option<&Step> {
        self.steps.iter().find(|step| step.code == Some(code))
    }

    pub fn maker_of(&self, artifact: &str) -> Option<usize> {
        self.steps.iter().position(|step| step.artifact() == artifact)
    }

    /// The artifacts that a step can't start without.
    pub fn needs<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a String> {
        let evidence = self.validators.iter().filter(|_| step.code == Some(Code::Validate));
        step.inputs.iter().chain(evidence.filter_map(|validator| validator.artifact.as_ref()))
    }

    /// The schema that a step's agent must meet: its own, else the output's if it writes that.
    pub fn schema_of<'a>(&'a self, step: &'a Step) -> Option<&'a Value> {
        step.schema.as_ref().or(self.is_validated(step).then_some(&self.output))
    }

    pub fn is_validated(&self, step: &Step) -> bool {
        self.step_with(Code::Validate).is_some_and(|validate| validate.inputs == [step.artifact()])
    }
}
