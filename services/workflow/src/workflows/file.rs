//! Every key of a workflow file.
//!
//! A version's id is a digest of the keys that are serialised. An edit to any other key makes no new version.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use guildhall_config::{
    Config, ConfigErrors, DeliveryTarget, Env, MissedRuns, Parsed, ReleaseGate, Secret, StopGate, parse_as,
};
use guildhall_domain::Audience;
use guildhall_proto::workflow::When;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::expression::{self, Form};
use crate::destination::{BadTarget, Destination};
use crate::engine::{Error, Result};
use crate::schedules;

pub const FOLDER: &str = "workflows";
/// The name under which expressions and scripts have the workflow's inputs.
pub const INPUTS: &str = "inputs";
static SCHEMA: LazyLock<Value> = LazyLock::new(|| schemars::schema_for!(File).to_value());

pub fn file_name(name: &str) -> String {
    format!("{FOLDER}/{name}.json5")
}

/// Whether the name of a header, or of a value in a query, says that it holds a key.
pub fn is_for_a_key(name: &str) -> bool {
    ["auth", "key", "token", "secret", "cookie", "password", "signature"]
        .iter()
        .any(|it| name.to_lowercase().contains(it))
}

pub fn parse(text: &str, env: &Env) -> Result<Parsed<File>, ConfigErrors> {
    let mut parsed: Parsed<File> = parse_as(text, &SCHEMA, env)?;
    for index in 0..parsed.value.steps.len() {
        parsed.value.steps[index].needs = parsed.value.needs_of(index);
    }
    Ok(parsed)
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct File {
    #[serde(default, skip_serializing)]
    pub description: String,
    pub schedule: Option<FileSchedule>,
    /// Whose files its agents see. Default: those of whoever gets the output.
    pub audience: Option<String>,
    /// Values that every agent is shown, and that expressions and validators may name. Only their names make a version.
    #[serde(default, serialize_with = "only_names")]
    pub inputs: Map<String, Value>,
    /// The JSON Schema of the inputs that a run may be given.
    pub input_schema: Option<Value>,
    #[serde(skip_serializing)]
    pub webhook: Option<Webhook>,
    /// The only addresses that its steps of code read.
    #[serde(default)]
    pub sources: Vec<Source>,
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
    #[serde(default, skip_serializing)]
    pub cases: CaseRules,
    /// Whether the owners get a review of its runs each week. Default: true.
    #[serde(skip_serializing)]
    pub weekly_review: Option<bool>,
}

fn only_names<S: serde::Serializer>(inputs: &Map<String, Value>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(inputs.keys())
}

/// Lets a signed request to `/hooks/<name>` start a run.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Webhook {
    pub secret: Secret,
}

/// How an output may differ from the one that a case expects.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct CaseRules {
    /// Fields that a model words anew each time.
    pub free_fields: Vec<String>,
    /// Whether the rows of a list may come in any order.
    pub any_order: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FileSchedule {
    pub cron: Option<String>,
    pub every: Option<String>,
    pub tz: Option<String>,
    pub missed: Option<MissedRuns>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Source {
    pub name: String,
    #[schemars(url)]
    pub url: String,
    /// The time zone of its times that have no offset. Without it, such a time is unknown.
    pub tz: Option<String>,
    #[serde(default)]
    pub format: Format,
    #[serde(default, skip_serializing)]
    pub headers: BTreeMap<String, Secret>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Feed,
    Json,
    Csv,
    Page,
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
    /// An expression. Unless it is true, the step is skipped.
    pub when: Option<String>,
    /// An expression that gives a list. The step is done once for each `item`, and its artifact is the list of results.
    pub each: Option<String>,
    /// The longest list that `each` takes. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    pub max_items: Option<u32>,
    /// Its artifact when it is skipped, or when its source is down.
    pub otherwise: Option<Value>,
    pub code: Option<Code>,
    /// For `read-feeds`: the sources that it reads. Default: all.
    pub sources: Option<Vec<String>>,
    /// For `window`.
    #[schemars(range(min = 1, max = 8784))]
    pub hours: Option<u32>,
    /// For `render` and `approval`.
    pub template: Option<Template>,
    /// The same, in a file.
    pub template_file: Option<String>,
    /// For `fetch`: the source that it reads.
    pub source: Option<String>,
    /// For `fetch`: a template of an address on that source's site. Default: the source's own.
    pub url: Option<String>,
    /// For `fetch`: templates of values to add to the address's query.
    pub query: Option<BTreeMap<String, String>>,
    /// For `filter`: an expression that is true of each `item` to keep.
    pub keep: Option<String>,
    /// For `filter`: an expression of each `item`, by which the list is sorted.
    pub sort_by: Option<String>,
    pub descending: Option<bool>,
    /// For `filter`: how many items are kept at most.
    #[schemars(range(min = 1))]
    pub limit: Option<u32>,
    /// For `compute`: an expression that gives the artifact.
    pub value: Option<String>,
    /// For `script`: a shell command.
    pub command: Option<String>,
    /// For `script`: what it may do with the network. Default: nothing.
    pub network: Option<Network>,
    /// For `script`: the variables of `.env` that it is given.
    pub secrets: Option<Vec<String>>,
    /// For `script`. Default: 60.
    #[schemars(range(min = 1, max = 600))]
    pub timeout_seconds: Option<u32>,
    /// For `approval`: what follows when it is not approved. Default: `stop`.
    pub if_denied: Option<IfDenied>,
    pub agent: Option<String>,
    pub skill: Option<String>,
    pub prompt: Option<String>,
    pub model: Option<String>,
    /// Those of the agent's tools that it keeps. Default: none, or in a task, all.
    pub tools: Option<Vec<String>>,
    /// The JSON Schema of the artifact of an agent, a script or a fetch.
    pub schema: Option<Value>,
    /// The artifact, with no model call, when every input is an empty list.
    pub when_empty: Option<Value>,
    /// Makes the step a task, whose work on files is verified.
    pub task: Option<TaskStep>,
    /// The artifacts that it can't start without.
    #[serde(skip)]
    pub needs: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Network {
    /// It changes nothing there, so it is a source, and runs in shadow too.
    Read,
    /// It runs at most once, and only when live.
    Write,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum IfDenied {
    Stop,
    Continue,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    ReadFeeds,
    NormalizeUrls,
    ParseTimes,
    Window,
    Deduplicate,
    Fetch,
    Filter,
    Compute,
    Script,
    Approval,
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

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Template {
    /// Markdown, in Jinja's syntax.
    Text(String),
    Rows(Rows),
}

/// Markdown with `{field}` in it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Rows {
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
    #[serde(default)]
    pub field: String,
    /// For `evidence`: the artifact that lists what was collected.
    pub artifact: Option<String>,
    /// For `evidence`: the field that must hold the collected item's time.
    pub time_field: Option<String>,
    /// For `one-of`: the list in `inputs`.
    pub input: Option<String>,
    /// For `evidence`: the fields whose names, figures and quoted passages must stand in the item. Default: all text.
    pub claims: Option<Vec<String>>,
    /// For `evidence`: the fields that hold a name which the item must mention. Default: those such as `ticker`.
    pub names: Option<Vec<String>>,
    /// For `evidence`: the field that quotes the item. Default: `quote`, if the output's schema requires one.
    pub quote: Option<String>,
    /// For `evidence`: the object in `inputs` that gives names the lists of their other spellings.
    pub aliases: Option<String>,
    /// For `script`: a shell command. It finds the output valid by exiting with 0.
    pub command: Option<String>,
    /// For `script`: the artifacts that it is given beside the output.
    #[serde(default)]
    pub inputs: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Evidence,
    Unique,
    OneOf,
    Script,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct FailureRules {
    pub source_down: SourceDown,
    /// What follows when one item of an `each` has no tries left.
    pub item_failed: SourceDown,
    pub nothing: Nothing,
    /// How often a step is tried again.
    #[schemars(range(max = 5))]
    pub retries: u32,
    #[schemars(range(min = 1, max = 10080))]
    pub timeout_minutes: u32,
}

impl Default for FailureRules {
    fn default() -> Self {
        Self {
            source_down: SourceDown::ReportGap,
            item_failed: SourceDown::Fail,
            nothing: Nothing::SayNone,
            retries: 2,
            timeout_minutes: 60,
        }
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

    /// Its expressions, and the templates of its address, each with its key.
    pub fn expressions(&self) -> Vec<(&'static str, Form, &str)> {
        let own = [
            ("when", &self.when),
            ("each", &self.each),
            ("keep", &self.keep),
            ("sortBy", &self.sort_by),
            ("value", &self.value),
        ];
        let own = own.into_iter().filter_map(|(key, text)| Some((key, Form::Expression, text.as_deref()?)));
        let query = self.query.iter().flat_map(BTreeMap::values).map(|text| ("query", Form::Template, text.as_str()));
        own.chain(self.url.as_deref().map(|url| ("url", Form::Template, url))).chain(query).collect()
    }

    /// Whether it changes something outside.
    pub fn is_effect(&self) -> bool {
        self.network == Some(Network::Write)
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

    /// What a step lists or names, and every approval above it. What can't be undone waits for a validation above it too.
    fn needs_of(&self, index: usize) -> Vec<String> {
        let step = &self.steps[index];
        let validators = self.validators.iter().filter(|_| step.code == Some(Code::Validate));
        let listed: Vec<&String> =
            validators.flat_map(|it| it.inputs.iter().chain(&it.artifact)).chain(&step.inputs).collect();
        let paths = step
            .expressions()
            .into_iter()
            .flat_map(|(_, form, text)| expression::paths(form, text).unwrap_or_default());
        let named: Vec<String> = paths.filter_map(|path| Some(path.split('.').next()?.to_owned())).collect();
        let is_needed = |earlier: &&Step| {
            earlier.code == Some(Code::Approval)
                || earlier.code == Some(Code::Validate) && step.is_effect()
                || listed.iter().any(|name| *name == earlier.artifact())
                || named.contains(&expression::identifier(earlier.artifact()))
        };
        self.steps[..index].iter().filter(is_needed).map(|earlier| earlier.artifact().to_owned()).collect()
    }

    /// The sources that a `read-feeds` step reads.
    pub fn feeds_of<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Source> {
        let is_named = |source: &&Source| step.sources.as_ref().is_none_or(|names| names.contains(&source.name));
        self.sources.iter().filter(|source| source.format == Format::Feed).filter(is_named)
    }

    /// The schema of the rows of the output's list `each`.
    pub fn row_schema(&self, each: &str) -> &Value {
        &(if each.is_empty() { &self.output } else { &self.output["properties"][each] })["items"]
    }

    /// The schema that a step's agent must meet: its own, else the output's if it writes that.
    pub fn schema_of<'a>(&'a self, step: &'a Step) -> Option<&'a Value> {
        step.schema.as_ref().or((self.is_validated(step) && step.each.is_none()).then_some(&self.output))
    }

    pub fn is_validated(&self, step: &Step) -> bool {
        self.step_with(Code::Validate).is_some_and(|validate| validate.inputs == [step.artifact()])
    }
}
