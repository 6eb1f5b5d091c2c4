//! Model calls for the other services, under the same budgets as a turn's.

use guildhall_config::{Agent, Config, Env};
use guildhall_domain::{Audience, TurnId};
use guildhall_proto::common::Usage;
use guildhall_proto::runtime::{
    CompleteRequest, CompleteResponse, EmbedRequest, EmbedResponse, Embedding, SpeakRequest, SpeakResponse,
    TestModelRequest, TestModelResponse, TranscribeRequest, TranscribeResponse,
};
use guildhall_rpc::store_status;
use guildhall_store::Commit;
use tonic::Status;

use crate::Runtime;
use crate::budget::Payer;
use crate::models::probe::{self, ChatClient};
use crate::models::{Caller, Chain, Chat, Embed, NoAnswer, Reply, Request, Speak, Transcribe};
use crate::prompt::system::SystemPrompt;
use crate::prompt::{Picture, Prompt, input};
use crate::reply::visible;
use crate::text::paragraphs;

const MAX_IMAGES: usize = 8;
const MAX_TEXTS: usize = 256;

pub async fn complete(runtime: &Runtime, request: CompleteRequest) -> Result<CompleteResponse, Status> {
    let CompleteRequest { agent_id, turn_id, model, system, prompt, images, max_tokens, background_for } = request;
    if prompt.trim().is_empty() || images.len() > MAX_IMAGES {
        return Err(Status::invalid_argument(format!("give a prompt, and at most {MAX_IMAGES} images")));
    }
    let snapshot = runtime.feed.current();
    let (config, (agent, payer)) =
        (snapshot.config(), payer_of(runtime, snapshot.config(), &agent_id, &turn_id).await?);
    let payer = match background_for.as_str() {
        "" => payer,
        audience => {
            let audience = audience.parse::<Audience>().map_err(|error| Status::invalid_argument(error.to_string()))?;
            Payer::of_background(config, agent, &audience)
        }
    };
    let chain = match agent.image_model.as_ref().or(config.agents.defaults.image_model.as_ref()) {
        Some(choice) if model.is_empty() && !images.is_empty() => {
            Chain::of(config, &snapshot.env, agent, choice.names())
        }
        _ => Chain::new(&snapshot, agent, &model),
    };
    let (system, question) = (SystemPrompt::of(system), input::question(prompt));
    let pictures: Vec<Picture> = images.into_iter().map(|image| Picture { path: None, image: image.into() }).collect();
    let chat = Chat::new(Prompt { pictures: &pictures, ..Prompt::question(&system, &question) });
    let mut chat = if max_tokens == 0 { chat } else { chat.at_most(max_tokens) };
    let mut usage = Usage::default();
    let (reply, model) = Budgeted { runtime, chain, payer }.call(&mut chat, &mut usage).await?;
    let cut_off = reply.cut_off.map(|note| note.to_string()).unwrap_or_default();
    let text = paragraphs([visible(&reply.text).as_str(), &cut_off]);
    Ok(CompleteResponse { text, model, usage: Some(usage) })
}

/// The agent whose models are used, and who pays. With no `agent_id`, it is the turn's agent.
async fn payer_of<'a>(
    runtime: &Runtime,
    config: &'a Config,
    agent_id: &str,
    turn_id: &str,
) -> Result<(&'a Agent, Payer), Status> {
    let turn = match super::filter::<TurnId>(turn_id) {
        Some(id) => runtime.store.turn_alone(&id).await.map_err(store_status)?,
        None => None,
    };
    let agent =
        super::agent(config, turn.as_ref().filter(|_| agent_id.is_empty()).map_or(agent_id, |turn| &turn.agent_id))?;
    let Some(turn) = &turn else { return Ok((agent, Payer::of_agent(config, agent))) };
    let audience = turn.audience().map_err(|error| Status::failed_precondition(error.to_string()))?;
    Ok((agent, Payer::of_turn(&runtime.store, config, agent, turn, &audience).await.map_err(store_status)?))
}

pub async fn transcribe(runtime: &Runtime, request: TranscribeRequest) -> Result<TranscribeResponse, Status> {
    let TranscribeRequest { agent_id, turn_id, sound } = request;
    let text = with_sound(
        runtime,
        [&agent_id, &turn_id],
        Config::transcription_models,
        Transcribe(&sound.unwrap_or_default()),
    )
    .await?;
    Ok(TranscribeResponse { text })
}

pub async fn speak(
    runtime: &Runtime,
    SpeakRequest { agent_id, turn_id, text }: SpeakRequest,
) -> Result<SpeakResponse, Status> {
    Ok(SpeakResponse {
        sound: Some(with_sound(runtime, [&agent_id, &turn_id], Config::speech_models, Speak(&text)).await?),
    })
}

async fn with_sound<R: Request>(
    runtime: &Runtime,
    [agent_id, turn_id]: [&str; 2],
    models: fn(&Config, &Agent, &Env) -> Vec<String>,
    mut request: R,
) -> Result<R::Output, Status> {
    let snapshot = runtime.feed.current();
    let (config, env) = (snapshot.config(), &snapshot.env);
    let (agent, payer) = payer_of(runtime, config, agent_id, turn_id).await?;
    let chain = Chain::of(config, env, agent, models(config, agent, env).iter().map(String::as_str));
    Ok(Budgeted { runtime, chain, payer }.call(&mut request, &mut Usage::default()).await?.0)
}

pub async fn embed(runtime: &Runtime, request: &EmbedRequest) -> Result<EmbedResponse, Status> {
    if request.model.is_empty() || !(1..=MAX_TEXTS).contains(&request.texts.len()) {
        return Err(Status::invalid_argument(format!("give a model, and 1 to {MAX_TEXTS} texts")));
    }
    let snapshot = runtime.feed.current();
    let agent = super::agent(snapshot.config(), &request.agent_id)?;
    let (chain, payer) = (Chain::new(&snapshot, agent, &request.model), Payer::of_agent(snapshot.config(), agent));
    let mut usage = Usage::default();
    let (vectors, _) = Budgeted { runtime, chain, payer }.call(&mut Embed(&request.texts), &mut usage).await?;
    Ok(EmbedResponse {
        embeddings: vectors.into_iter().map(|values| Embedding { values }).collect(),
        usage: Some(usage),
    })
}

pub async fn test_model(runtime: &Runtime, request: &TestModelRequest) -> Result<TestModelResponse, Status> {
    let snapshot = runtime.feed.current();
    let agent = super::agent(snapshot.config(), &request.agent_id)?;
    if !request.keys.is_empty() || !request.provider_json.is_empty() {
        let mut config = snapshot.config().clone();
        if let Some((provider, _)) = request.model.split_once('/').filter(|_| !request.provider_json.is_empty()) {
            let entry = serde_json::from_str(&request.provider_json)
                .map_err(|error| Status::invalid_argument(format!("the provider's entry can't be read: {error}")))?;
            config.models.providers.insert(provider.to_owned(), entry);
        }
        // The agent's own keys would be tried first. And a refusal must not put the team's working keys to rest.
        let agent = Agent { provider_keys: Default::default(), ..agent.clone() };
        let env = snapshot.env.with(request.keys.clone());
        let tested = probe::test_model_alone(&config, &env, &agent, &request.model).await;
        if tested.problem.is_empty() {
            runtime.models.refusals.forget(&request.model);
        }
        return Ok(tested);
    }
    let (chain, payer) = (Chain::new(&snapshot, agent, &request.model), Payer::of_agent(snapshot.config(), agent));
    Ok(probe::test_model(&Budgeted { runtime, chain, payer }).await)
}

/// Calls that are paid for at once, since no turn's commit follows them.
struct Budgeted<'a> {
    runtime: &'a Runtime,
    chain: Chain,
    payer: Payer,
}

impl Budgeted<'_> {
    /// The answer, and the model that gave it.
    async fn call<R: Request>(&self, request: &mut R, spent: &mut Usage) -> Result<(R::Output, String), Status> {
        let (store, caller) = (&self.runtime.store, Caller { payer: &self.payer, spent, outage: None });
        let answer = match self.runtime.models.ask(&self.chain, caller, request).await {
            Ok(answer) => answer,
            Err(NoAnswer::OverBudget(_) | NoAnswer::NearLimit(_)) if self.payer.is_background => {
                return Err(Status::resource_exhausted("it would take the day's spending past half of a budget"));
            }
            Err(NoAnswer::OverBudget(overrun) | NoAnswer::NearLimit(overrun)) => {
                overrun.notice.send(store, self.runtime.feed.current().config()).await.map_err(store_status)?;
                return Err(Status::resource_exhausted(overrun.refusal.to_string()));
            }
            Err(NoAnswer::NotSetUp(text)) => return Err(Status::failed_precondition(text.to_string())),
            Err(NoAnswer::Rejected(text)) => return Err(Status::invalid_argument(text.to_string())),
            Err(NoAnswer::Unavailable(text)) => return Err(Status::unavailable(text.to_string())),
            Err(NoAnswer::Store(error)) => return Err(store_status(error)),
        };
        let (model, mut commit) = (answer.model.clone(), Commit::new());
        let output = answer.pay(&mut commit);
        commit.run(store).await.map_err(store_status)?;
        Ok((output, model))
    }
}

impl ChatClient for Budgeted<'_> {
    async fn ask(&self, mut chat: Chat<'_>, spent: &mut Usage) -> Result<(Reply, String), String> {
        self.call(&mut chat, spent).await.map_err(|status| status.message().to_owned())
    }
}
