//! Which models hear and speak for an agent.

use super::{Dialect, by_provider, preset, today};
use crate::{Agent, Api, Config, Env, ModelChoice};

/// As a `transcriptionModel`, it keeps recordings on this machine.
const LOCAL: &str = "local";
const TRANSCRIBERS: [(&str, &str); 4] = [
    ("openai", "gpt-transcribe"),
    ("groq", "whisper-large-v3-turbo"),
    ("mistral", "voxtral-mini-transcribe-latest"),
    ("google", "gemini-flash-latest"),
];
const SPEAKERS: [(&str, &str); 2] = [("google", "gemini-3.8-flash-tts"), ("openai", "gpt-4o-mini-tts")];
/// The name that proxies and other servers of OpenAI's protocol give their transcriber.
const COMMON_TRANSCRIBER: &str = "whisper-1";

impl Config {
    /// The providers' models to try, in order. With none, or when all fail, the local model transcribes.
    pub fn transcription_models(&self, agent: &Agent, env: &Env) -> Vec<String> {
        if let Some(choice) = agent.transcription_model.as_ref().or(self.agents.defaults.transcription_model.as_ref()) {
            return choice.names().into_iter().filter(|name| *name != LOCAL).map(str::to_owned).collect();
        }
        let own = self.models_in(agent, env, today()).first().and_then(|name| self.model(name, env).ok());
        let is_generic = |model: &&super::ResolvedModel| {
            model.api == Api::OpenaiCompletions
                && model.dialect == Dialect::Plain
                && self.models.providers.contains_key(&model.provider)
        };
        let generic = own.as_ref().filter(is_generic).map(|model| format!("{}/{COMMON_TRANSCRIBER}", model.provider));
        self.with_keys(&TRANSCRIBERS, agent, env).into_iter().chain(generic).collect()
    }

    /// The models to try, in order. With none, the agent can't speak.
    pub fn speech_models(&self, agent: &Agent, env: &Env) -> Vec<String> {
        let chosen = agent.speech_model.as_ref().or(self.agents.defaults.speech_model.as_ref()).map(ModelChoice::names);
        chosen.map_or_else(
            || self.with_keys(&SPEAKERS, agent, env),
            |names| names.into_iter().map(str::to_owned).collect(),
        )
    }

    /// The agent's own provider comes first. Whoever runs their own model has chosen to send nothing out, and gets none.
    fn with_keys(&self, models: &[(&str, &str)], agent: &Agent, env: &Env) -> Vec<String> {
        let first = self.models_in(agent, env, today()).into_iter().next().unwrap_or_default();
        let own = first.split('/').next().and_then(preset);
        if own.is_some_and(|own| own.is_self_hosted()) {
            return Vec::new();
        }
        let has_key = |provider| {
            by_provider(&agent.provider_keys, provider).is_some()
                || preset(provider).is_some_and(|it| self.has_key(it, env))
        };
        let mut open: Vec<_> = models.iter().filter(|(provider, _)| has_key(provider)).collect();
        open.sort_by_key(|(provider, _)| own.is_none_or(|own| own.name != *provider));
        open.into_iter().map(|(provider, id)| format!("{provider}/{id}")).collect()
    }
}
