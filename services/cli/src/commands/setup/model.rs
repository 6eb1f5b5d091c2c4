//! Asking for a provider and its key.

use clap::Args;
use guildhall_setup::{CUSTOM_PROVIDER, Gap, NewModel, Progress, ProviderChoice, Setup, Step, providers};
use guildhall_text::say;

use super::dialog::Dialog;
use crate::{Failure, progress};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// The model provider, as `models list` names it, or `custom` for any OpenAI-compatible server
    #[arg(long)]
    provider: Option<String>,
    /// The provider's key [default: its usual variable, such as OPENAI_API_KEY]
    #[arg(long)]
    key: Option<String>,
    /// The model, alone or as provider/model [default: the provider's best]
    #[arg(long)]
    model: Option<String>,
    /// The provider's address, for a server of your own or a proxy
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Also give the model to each agent that can't answer with its own
    #[arg(long)]
    for_all: bool,
}

/// Flags are used even if the step is done, which is how a key or a model is changed.
pub async fn step(flags: &Arguments, setup: &Setup, dialog: &Dialog) -> Result<(), Failure> {
    let mut progress = setup.progress().await?;
    let of_model = flags.model.as_deref().and_then(|model| Some(model.split_once('/')?.0));
    // A person at a terminal is asked which provider an address is for.
    let is_address_alone = flags.base_url.is_some() && !dialog.is_interactive;
    let is_asked =
        flags.provider.is_some() || flags.key.is_some() || flags.model.is_some() || is_address_alone || flags.for_all;
    let likely = progress.wanted_provider().filter(|_| !flags.for_all).or(progress.present_provider());
    let mut given = is_asked.then(|| NewModel {
        provider: flags.provider.as_deref().or(of_model).or(likely).unwrap_or_default().to_owned(),
        key: flags.key.clone().unwrap_or_default(),
        model: flags.model.clone().unwrap_or_default(),
        base_url: flags.base_url.clone().unwrap_or_default(),
    });
    // A key that the shell happens to have is no choice, so a person who is new is asked all the same.
    let is_unchosen = progress.config.agents.list.iter().all(|agent| progress.config.model_chain(agent).is_empty());
    let (mut is_due, mut last) = (is_unchosen || !progress.is_done(Step::Model), String::new());
    while given.is_some() || (is_due && dialog.is_interactive) {
        if last.is_empty() {
            dialog.heading(Step::Model);
        }
        let mut answers = given.take().unwrap_or_else(|| NewModel {
            base_url: flags.base_url.clone().unwrap_or_default(),
            ..NewModel::default()
        });
        if dialog.is_interactive {
            ask(&mut answers, &last, &progress, setup, dialog).await?;
        }
        if answers.key.is_empty() {
            // It is saved, since a service that starts with the computer does not have this shell's variables.
            let variable = ProviderChoice::of(&answers.provider, &progress.config).key_variable;
            answers.key = setup.env.of_process(&variable).unwrap_or_default().to_owned();
        }
        match progress::during(say!(dialog.language, "testing-model"), setup.set_model(&answers)).await {
            Ok(model) => {
                dialog.tell(say!(dialog.language, "model-works", model = model));
                is_due = mend_stranded(&model, flags, setup, dialog).await?;
                (progress, last) = (setup.progress().await?, String::new());
            }
            Err(status) => {
                dialog.mendable(status)?;
                (is_due, last) = (true, answers.provider);
            }
        }
    }
    Ok(())
}

/// Deals with the agents whose own models can't be used. Returns whether the person wants to set up their provider.
async fn mend_stranded(model: &str, flags: &Arguments, setup: &Setup, dialog: &Dialog) -> Result<bool, Failure> {
    let gaps: Vec<_> = setup.gaps().await?.into_iter().filter(Gap::stops_answers).collect();
    if gaps.is_empty() || !(flags.for_all || dialog.is_interactive) {
        return Ok(false);
    }
    if !flags.for_all {
        gaps.iter().for_each(|gap| dialog.tell(gap.describe(dialog.language)));
        if !dialog.confirm(&say!(dialog.language, "ask-for-all", model = model), false).await? {
            return dialog.confirm(&say!(dialog.language, "ask-another-provider"), true).await;
        }
    }
    setup.give_to_stranded(model).await?;
    Ok(false)
}

/// Fills in what is empty. `last` is the provider of a try that failed.
async fn ask(
    answers: &mut NewModel,
    last: &str,
    progress: &Progress,
    setup: &Setup,
    dialog: &Dialog,
) -> Result<(), Failure> {
    let (language, all) = (dialog.language, providers(&progress.config));
    let has_key = |choice: &ProviderChoice| setup.env.get(&choice.key_variable).is_some();
    if answers.provider.is_empty() {
        let about = |choice: &ProviderChoice| match &choice.model {
            _ if choice.name == CUSTOM_PROVIDER => say!(language, "provider-custom"),
            Some(model) => model.split_once('/').unwrap_or_default().1.to_owned(),
            None => say!(language, "provider-own"),
        };
        let options: Vec<_> = all.iter().map(|choice| (choice.name.clone(), about(choice))).collect();
        let likely = all.iter().find(|it| has_key(it)).or(all.first()).map(|choice| choice.name.as_str());
        let usual = crate::output::non_empty(last).or(progress.wanted_provider()).or(likely).unwrap_or_default();
        let usual = ProviderChoice::of(usual, &progress.config).name;
        let question = say!(language, "ask-provider");
        answers.provider = match last {
            "" => dialog.choose(&question, &options, &usual).await?,
            _ => dialog.choose_again(&question, &options, &usual).await?,
        };
    }
    let choice = ProviderChoice::of(&answers.provider, &progress.config);
    if answers.base_url.is_empty() && (choice.needs_address || choice.usual_address.is_some()) {
        answers.base_url = dialog.ask(&say!(language, "ask-address"), choice.usual_address.unwrap_or_default()).await?;
    }
    // After a failure the model may be the cause, as when a plan does not include the default one.
    if answers.model.is_empty() && (choice.model.is_none() || !last.is_empty()) {
        let usual = choice.model.as_deref().unwrap_or_default();
        answers.model =
            Some(dialog.ask(&say!(language, "ask-model"), usual).await?).filter(|it| it != usual).unwrap_or_default();
    }
    if answers.key.is_empty() {
        let question = match (has_key(&choice), choice.needs_key) {
            (true, _) => say!(language, "ask-key-or-keep", variable = choice.key_variable),
            (false, true) => say!(language, "ask-key"),
            (false, false) => say!(language, "ask-key-if-any"),
        };
        answers.key = dialog.ask_secret(&question).await?;
    }
    Ok(())
}
