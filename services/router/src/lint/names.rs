//! Names that lead nowhere: variables, models and owners.

use std::collections::HashSet;

use guildhall_config::catalogue::DEMO_MODEL;
use guildhall_config::{Config, Document, Embeddings, ModelChoice};

use super::Finding;
use crate::decide::{API, Bot, PLATFORMS};

pub(super) fn check(document: &Document) -> Vec<Finding> {
    let config = &document.config;
    let mut findings = variables(document);
    findings.extend(model_names(config).into_iter().filter_map(|(path, name)| model(document, path, name)));
    for (index, owner) in config.owners.iter().enumerate() {
        let is_person =
            |(channel, id): (&str, &str)| (channel == API || PLATFORMS.contains(&channel)) && !matches!(id, "" | "*");
        if !owner.split_once(':').is_some_and(is_person) && !owner.contains("${") {
            let (message, fix) =
                (format!("the owner {owner:?} is nobody"), "write one person as channel:id, such as \"discord:42\"");
            findings.push(Finding::warning("not-an-owner", format!("owners[{index}]"), message, fix));
        }
    }
    findings
}

fn variables(document: &Document) -> Vec<Finding> {
    let bots = PLATFORMS.into_iter().flat_map(|channel| Bot::all(&document.config, channel));
    let offline = bots.filter(|bot| !bot.common().is_enabled());
    let unused: Vec<String> =
        offline.flat_map(|bot| ["token", "botToken", "appToken"].map(|key| bot.path_of(key))).collect();
    let mut seen = HashSet::new();
    let unset =
        document.unset_variables().iter().filter(|it| !unused.contains(&it.config_path) && seen.insert(&it.name));
    let findings = unset.map(|variable| {
        let (name, path) = (&variable.name, &variable.config_path);
        Finding::warning(
            "unset-variable",
            path,
            format!("{name} is not set, and {path} needs it"),
            format!("add {name}=... to .env"),
        )
    });
    findings.collect()
}

fn model(document: &Document, path: String, name: &str) -> Option<Finding> {
    match document.config.model(name) {
        _ if name.contains("${") || name == DEMO_MODEL => None,
        // The usual fix spells the name out in parts, which could not be concealed.
        Err(unknown) if document.conceal(name) != name => {
            let hint = unknown.nearest.map(|it| format!("did you mean {it:?}? If not, ")).unwrap_or_default();
            let fix = format!("{hint}declare that variable's model in models.providers, with its cost");
            Some(Finding::warning("unknown-model", path, format!("there is no model {name:?}"), fix))
        }
        Err(unknown) => {
            Some(Finding::warning("unknown-model", path, format!("there is no model {name:?}"), unknown.fix()))
        }
        Ok(model) if model.cost.is_none() => {
            let fix = format!(
                "add cost: {{ input: ..., output: ... }} to it in models.providers.{}.models; 0 is free",
                model.provider
            );
            Some(Finding::warning("unpriced-model", path, format!("{name} has no price, so budgets refuse it"), fix))
        }
        Ok(_) => None,
    }
}

/// Every place that names a model: its config path, and the name.
fn model_names(config: &Config) -> Vec<(String, &str)> {
    let shared = &config.agents.defaults;
    let own = config.agents.list.iter().enumerate();
    let own = own.map(|(index, it)| (format!("agents.list[{index}]"), &it.model, &it.image_model, &it.heartbeat));
    let mut names = Vec::new();
    for (path, model, image_model, heartbeat) in
        [("agents.defaults".to_owned(), &shared.model, &shared.image_model, &shared.heartbeat)].into_iter().chain(own)
    {
        for (key, choice) in [("model", model), ("imageModel", image_model)] {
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
    names.extend(config.tasks.cross_check_model.as_deref().map(|name| ("tasks.crossCheckModel".to_owned(), name)));
    for (index, name) in config.guild.iter().flat_map(|guild| &guild.impact.models).enumerate() {
        names.push((format!("guild.impact.models[{index}]"), name));
    }
    if let Embeddings::Provider(name) = config.memory.embeddings() {
        names.push(("memory.embeddings".to_owned(), name));
    }
    names
}
