//! How far set-up has come.

use guildhall_config::Config;
use guildhall_proto::gateway::{AccountState, AccountStatus};
use guildhall_text::{Language, say};
use tonic::Status;

use crate::patches::teammates;
use crate::{Gap, Setup, bot_accounts, gaps, templates};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Team,
    Model,
    Bot,
    Owner,
    Room,
}

impl Step {
    pub const ALL: [Self; 5] = [Self::Team, Self::Model, Self::Bot, Self::Owner, Self::Room];

    pub fn name(self) -> &'static str {
        match self {
            Self::Team => "team",
            Self::Model => "model",
            Self::Bot => "bot",
            Self::Owner => "owner",
            Self::Room => "room",
        }
    }

    pub fn title(self, language: Language) -> String {
        match self {
            Self::Team => say!(language, "step-team"),
            Self::Model => say!(language, "step-model"),
            Self::Bot => say!(language, "step-bot"),
            Self::Owner => say!(language, "step-owner"),
            Self::Room => say!(language, "step-room"),
        }
    }
}

/// An installation, as set-up sees it.
pub struct Progress {
    pub config: Config,
    pub gaps: Vec<Gap>,
    /// The bots that are enabled.
    pub bots: Vec<AccountStatus>,
    /// The template that the config still is, word for word.
    pub untouched_template: Option<&'static str>,
    pub can_choose_template: bool,
}

impl Setup {
    /// The gaps of the config that serves.
    pub async fn gaps(&self) -> Result<Vec<Gap>, Status> {
        gaps(&self.clients, &self.serving().await?.config).await
    }

    pub async fn progress(&self) -> Result<Progress, Status> {
        let serving = self.serving().await?;
        let (gaps, mut bots) = tokio::try_join!(gaps(&self.clients, &serving.config), bot_accounts(&self.clients))?;
        bots.retain(|bot| bot.state() != AccountState::Disabled);
        let untouched_template = serving.untouched_template().map(|template| template.name);
        Ok(Progress {
            can_choose_template: serving.is_replaceable(),
            config: serving.config,
            gaps,
            bots,
            untouched_template,
        })
    }
}

impl Progress {
    /// The first step that is not done.
    pub fn next(&self) -> Option<Step> {
        self.steps().find(|&step| !self.is_done(step))
    }

    /// A room is a step only for a team whose agents work together in one.
    pub fn steps(&self) -> impl Iterator<Item = Step> + use<> {
        let is_team = self.config.default_agent().is_some_and(|lead| !teammates(&self.config, &lead.id).is_empty());
        let mut bots = self.config.channels.accounts().iter().filter(|bot| bot.is_enabled()).peekable();
        let has_rooms = bots.peek().is_none() || bots.any(|bot| bot.platform.has_rooms());
        Step::ALL.into_iter().filter(move |&step| step != Step::Room || (is_team && has_rooms))
    }

    pub fn is_done(&self, step: Step) -> bool {
        match step {
            Step::Team => self.untouched_template.is_none(),
            Step::Model => !self.gaps.iter().any(Gap::is_about_a_model),
            Step::Bot => !self.bots.is_empty() && self.failing_bots().next().is_none(),
            Step::Owner => self.config.can_tell_an_owner(),
            Step::Room => self.config.channels.room_entries().next().is_some(),
        }
    }

    /// What the team's template needs beyond these steps.
    pub fn sequel(&self, language: Language) -> Option<String> {
        templates::Template::all().find(|template| template.is_base_of(&self.config))?.sequel(language)
    }

    /// The bots that can't connect, as for want of a token.
    pub fn failing_bots(&self) -> impl Iterator<Item = &AccountStatus> {
        self.bots.iter().filter(|bot| bot.state() == AccountState::Failing)
    }

    /// The provider of the default agent's model.
    pub fn present_provider(&self) -> Option<&str> {
        Some(self.config.model_chain(self.config.default_agent()?).first()?.split_once('/')?.0)
    }

    /// The provider of a model that can't be used, which is the one to ask a key for.
    pub fn wanted_provider(&self) -> Option<&str> {
        self.gaps.iter().find_map(|gap| match gap {
            Gap::UnusableModel { model, .. } => Some(model.split_once('/')?.0),
            Gap::NoModel | Gap::DemoModel | Gap::NoOwner => None,
        })
    }
}
