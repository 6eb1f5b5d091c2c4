//! `models list`.

use std::collections::{BTreeMap, BTreeSet};

use clap::Args;
use guildhall_config::catalogue::{self, Listing, PRESETS, Preset, PriceSource};
use guildhall_config::{Config, Cost, Env, ResolvedModel};
use serde_json::{Value, json};

use crate::{Cli, Exit, Failure, Outcome, output};

const COLUMNS: [&str; 8] = ["MODEL", "WINDOW", "ANSWER", "$ IN", "$ OUT", "VISION", "REASONS", "ENDS"];

#[derive(Args)]
pub struct Arguments {
    /// A built-in provider, whose models are listed
    provider: Option<String>,
    /// Include the provider's models that have ended
    #[arg(long, requires = "provider")]
    all: bool,
}

pub fn run(arguments: &Arguments, cli: &Cli) -> Outcome {
    let env = cli.env()?;
    // The providers are worth seeing before there is a home.
    let config = if cli.home().config_file().exists() { cli.document()?.config } else { Config::default() };
    match &arguments.provider {
        Some(provider) => of_provider(&config, provider, arguments.all, cli)?,
        None => overview(&config, &env, cli),
    }
    Ok(Exit::Fine)
}

fn of_provider(config: &Config, name: &str, with_ended: bool, cli: &Cli) -> Result<(), Failure> {
    let preset = catalogue::preset(name).ok_or_else(|| {
        let known = PRESETS.map(|preset| preset.name).join(", ");
        Failure::refused(format!("there is no built-in provider {name:?}; choose from: {known}"))
    })?;
    let table = config.models.catalogue.table();
    let listed = table.of_provider(preset.name).filter(|(_, it)| with_ended || !it.has_ended(catalogue::today()));
    let listed: BTreeMap<String, &Listing> = listed.map(|(id, it)| (format!("{}/{id}", preset.name), it)).collect();
    cli.show(&json!({ "date": table.date, "models": listed }), || {
        let row =
            |(name, it): (&String, &&Listing)| cells(name, it.context_window, Some(it.max_tokens), &it.cost, Some(it));
        let note = format!(
            "Prices are for a million tokens, as of {}. A model that is not listed can be used too.",
            table.date
        );
        if listed.is_empty() { note } else { format!("{}\n\n{note}", output::table(&COLUMNS, listed.iter().map(row))) }
    });
    Ok(())
}

fn overview(config: &Config, env: &Env, cli: &Cli) {
    let (today, mut users) = (catalogue::today(), BTreeMap::<String, BTreeSet<&str>>::new());
    for agent in &config.agents.list {
        for name in config.models_in(agent, env, today) {
            users.entry(name).or_default().insert(&agent.id);
        }
    }
    let in_use: Vec<_> = users.iter().map(|(name, agents)| (name, config.model(name, env), agents)).collect();
    let variable =
        |preset: &Preset| preset.model_variable.filter(|_| preset.is_self_hosted()).unwrap_or(preset.key_variable);
    let is_set = |preset: &Preset| env.get(variable(preset)).is_some() || config.has_key(preset, env);
    let providers = PRESETS.iter().map(|it| (it.name, variable(it), is_set(it), config.default_model(it, today)));

    let model_json = |(name, model, agents): &(&String, Result<ResolvedModel, _>, _)| match model {
        Ok(model) => json!({
            "name": name, "agents": agents, "contextWindow": model.context_window, "maxTokens": model.max_tokens,
            "cost": model.cost, "price": price_source(model), "ends": model.listing.as_ref().and_then(|it| it.ends),
        }),
        Err(unknown) => {
            json!({ "name": name, "agents": agents, "problem": guildhall_config::UnknownModel::fix(unknown) })
        }
    };
    let provider_json = |(name, variable, is_set, default)| json!({ "name": name, "variable": variable, "isSet": is_set, "default": default });
    let report = json!({
        "models": in_use.iter().map(model_json).collect::<Value>(),
        "providers": providers.clone().map(provider_json).collect::<Value>(),
    });
    cli.show(&report, || {
        let (mut rows, mut parts) = (Vec::new(), Vec::new());
        for (name, model, agents) in &in_use {
            match model {
                Ok(it) => {
                    let known = cells(name, it.context_window, it.max_tokens, &it.cost, it.listing.as_ref());
                    rows.push(
                        [known, vec![price_source(it).to_owned(), Vec::from_iter(agents.iter().copied()).join(", ")]]
                            .concat(),
                    );
                }
                Err(unknown) => parts.push(unknown.to_string()),
            }
        }
        if !rows.is_empty() {
            parts.insert(0, output::table(&[&COLUMNS[..], &["PRICE", "AGENTS"]].concat(), rows));
        }
        let rows = providers.map(|(name, variable, is_set, default)| {
            [name.to_owned(), variable.to_owned(), yes(is_set), default.unwrap_or_default()]
        });
        parts.push(output::table(&["PROVIDER", "VARIABLE IN .env", "SET", "DEFAULT MODEL"], rows));
        parts.push("`guildhall models list PROVIDER` shows a provider's models.".to_owned());
        parts.join("\n\n")
    });
}

fn cells(name: &str, window: u32, max_tokens: Option<u32>, cost: &Cost, listing: Option<&Listing>) -> Vec<String> {
    let known = |has: fn(&Listing) -> bool| listing.map_or_else(|| "?".to_owned(), |listing| yes(has(listing)));
    vec![
        name.to_owned(),
        window.to_string(),
        max_tokens.map_or_else(|| "?".to_owned(), |tokens| tokens.to_string()),
        cost.input.to_string(),
        cost.output.to_string(),
        known(|listing| listing.vision),
        known(|listing| !listing.efforts.is_empty()),
        listing.and_then(|listing| listing.ends).map(|end| end.to_string()).unwrap_or_default(),
    ]
}

fn yes(holds: bool) -> String {
    if holds { "yes" } else { "no" }.to_owned()
}

fn price_source(model: &ResolvedModel) -> &'static str {
    match model.price_source {
        PriceSource::Declared => "declared",
        PriceSource::Listed => "listed",
        PriceSource::Free => "free",
        PriceSource::Guessed => "guessed",
    }
}
