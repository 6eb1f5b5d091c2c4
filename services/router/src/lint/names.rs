//! Variables, models and owners that the config names, but that don't exist.

use std::collections::HashSet;

use guildhall_config::catalogue::{DEMO_MODEL, Dialect, PriceSource};
use guildhall_config::{Config, Document, EXAMPLE_PLATFORM, Embeddings, ModelChoice, WILDCARD};
use guildhall_domain::PersonId;
use jiff::civil::Date;

use super::finding::{self, Finding, Severity};

const ENDING_NOTICE_DAYS: i32 = 30;

pub(super) fn check(document: &Document) -> Vec<Finding> {
    let config = &document.config;
    let mut findings = variables(document);
    findings.extend(model_names(config).into_iter().filter_map(|(path, name)| model(document, path, name)));
    for (index, owner) in config.owners.iter().enumerate() {
        if !owner.parse().is_ok_and(|owner| is_one_person(config, &owner)) && !owner.contains("${") {
            let message = format!("the owner {owner:?} does not name a person");
            let fix = format!("write one person as channel:id, such as \"{EXAMPLE_PLATFORM}:42\"");
            findings.push(finding::warning("not-an-owner", format!("owners[{index}]"), message, fix));
        }
    }
    findings
}

fn is_one_person(config: &Config, person: &PersonId) -> bool {
    config.channels.is_source(person.platform()) && person.local_id() != WILDCARD
}

/// The lines of `.env` that can't be read. They are only warnings, because the other lines are still used.
pub(super) fn env_lines(document: &Document) -> impl Iterator<Item = Finding> {
    document.env().faults().into_iter().map(|fault| Finding {
        message: format!("line {} of .env: {}", fault.line.unwrap_or_default(), fault.message),
        severity: Severity::Warning,
        file: Some(".env".to_owned()),
        ..fault.into()
    })
}

fn variables(document: &Document) -> Vec<Finding> {
    let offline = document.config.channels.accounts().iter().filter(|bot| !bot.is_enabled());
    let unused: Vec<String> =
        offline.flat_map(|bot| bot.platform.tokens.iter().map(|(key, _)| bot.path_of(key))).collect();
    let mut seen = HashSet::new();
    let unset =
        document.unset_variables().iter().filter(|it| !unused.contains(&it.config_path) && seen.insert(&it.name));
    let findings = unset.map(|variable| {
        let (name, path) = (&variable.name, &variable.config_path);
        finding::warning(
            "unset-variable",
            path,
            format!("{name} is not set, and {path} needs it"),
            format!("add {name}=... to .env"),
        )
    });
    findings.collect()
}

fn model(document: &Document, path: String, name: &str) -> Option<Finding> {
    if name.contains("${") || name == DEMO_MODEL {
        return None;
    }
    let config = &document.config;
    // The usual fixes spell the name out in parts, which could not be concealed.
    let is_concealed = document.conceal(name) != name;
    let model = match config.model(name, document.env()) {
        Ok(model) => model,
        Err(unknown) => {
            let fix = if is_concealed {
                "write that variable as provider/model, with a known provider".to_owned()
            } else {
                unknown.fix()
            };
            return Some(finding::warning("unknown-model", path, format!("there is no way to reach {name:?}"), fix));
        }
    };
    let entry = if is_concealed {
        "its provider's models".to_owned()
    } else {
        format!("models.providers.{}.models", model.provider)
    };
    let declare = format!("run `guildhall models update`, or declare it with its cost in {entry}");
    if let Some(meant) = config.likely_meant(&model) {
        let fix = format!("did you mean {meant:?}? If not, {declare}");
        return Some(finding::warning("unknown-model", path, format!("no model {name:?} is known"), fix));
    }
    // OpenRouter reports what each call cost.
    let (input, output) = (model.cost.input, model.cost.output);
    (model.price_source == PriceSource::Guessed && model.dialect != Dialect::OpenRouter).then(|| {
        let message =
            format!("{name} has no known price, so budgets count ${input} for a million tokens in and ${output} out");
        finding::warning("unpriced-model", path, message, declare)
    })
}

/// The models in use that have ended, or soon will. It depends on the day, so it is no part of [`lint`](super::lint).
pub fn ending_models(document: &Document, today: Date) -> Vec<Finding> {
    let (config, env) = (&document.config, document.env());
    let named = model_names(config).into_iter().map(|(path, name)| (path, name.to_owned()));
    let unnamed = config.agents.list.iter().filter(|agent| config.model_chain(agent).is_empty());
    let defaults = unnamed
        .flat_map(|agent| config.models_in(agent, env, today))
        .map(|name| ("agents.defaults.model".to_owned(), name));
    let mut seen = HashSet::new();
    let ending = |(path, name): (String, String)| {
        let ending = config.ending_of(&config.model(&name, env).ok()?, today, ENDING_NOTICE_DAYS)?;
        let (message, fix) = (document.conceal(&ending.fact), document.conceal(&ending.replacement));
        Some(Finding {
            line: document.line_of(&path),
            ..finding::warning("model-ends", path, message, format!("name {fix}"))
        })
    };
    named.chain(defaults).filter(|entry| seen.insert(entry.clone())).filter_map(ending).collect()
}

/// Every place that names a model: its config path, and the name.
fn model_names(config: &Config) -> Vec<(String, &str)> {
    let shared = &config.agents.defaults;
    let own = config.agents.list.iter().enumerate();
    let own = own.map(|(index, it)| {
        let choices = [&it.model, &it.image_model, &it.transcription_model, &it.speech_model];
        (format!("agents.list[{index}]"), choices, &it.model_choices, &it.heartbeat)
    });
    let choices = [&shared.model, &shared.image_model, &shared.transcription_model, &shared.speech_model];
    let mut names = Vec::new();
    for (path, choices, offered, heartbeat) in
        [("agents.defaults".to_owned(), choices, &shared.model_choices, &shared.heartbeat)].into_iter().chain(own)
    {
        let offered = offered.iter().flatten().enumerate();
        names.extend(offered.map(|(index, name)| (format!("{path}.modelChoices[{index}]"), name.as_str())));
        for (key, choice) in ["model", "imageModel", "transcriptionModel", "speechModel"].into_iter().zip(choices) {
            match choice {
                None => {}
                Some(ModelChoice::One(name)) => names.push((format!("{path}.{key}"), name.as_str())),
                Some(ModelChoice::Chain(chain)) => {
                    names.push((format!("{path}.{key}.primary"), &chain.primary));
                    let fallbacks = chain.fallbacks.iter().enumerate();
                    names.extend(
                        fallbacks.map(|(index, name)| (format!("{path}.{key}.fallbacks[{index}]"), name.as_str())),
                    );
                }
            }
        }
        names.extend(heartbeat.as_ref().and_then(|it| Some((format!("{path}.heartbeat.model"), it.model.as_deref()?))));
    }
    for (index, job) in config.cron.jobs.iter().enumerate() {
        names.extend(job.model.as_deref().map(|name| (format!("cron.jobs[{index}].model"), name)));
    }
    names.retain(|(path, name)| !(path.contains(".transcriptionModel") && *name == "local"));
    names.extend(config.tasks.cross_check_model.as_deref().map(|name| ("tasks.crossCheckModel".to_owned(), name)));
    names.extend(config.applications().flat_map(|application| application.named_models()));
    if let Embeddings::Provider(name) = config.memory.embeddings() {
        names.push(("memory.embeddings".to_owned(), name));
    }
    names
}
