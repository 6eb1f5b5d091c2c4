//! Model calls for the other services, under the same budgets as a turn's.

use guildhall_proto::common::Usage;
use guildhall_proto::runtime::{CompleteRequest, CompleteResponse, EmbedRequest, EmbedResponse, Embedding};
use guildhall_rpc::store_status;
use guildhall_store::Commit;
use tonic::Status;

use crate::Runtime;
use crate::budget::Payer;
use crate::guard::reply::visible;
use crate::models::{Answer, Chain, Chat, Embed, NoAnswer};
use crate::prompt::system::SystemPrompt;
use crate::prompt::{Prompt, input};

const MAX_IMAGES: usize = 8;
const MAX_TEXTS: usize = 256;

pub async fn complete(runtime: &Runtime, request: CompleteRequest) -> Result<CompleteResponse, Status> {
    let CompleteRequest { agent_id, turn_id, model, system, prompt, images, max_tokens } = request;
    if prompt.trim().is_empty() || images.len() > MAX_IMAGES {
        return Err(Status::invalid_argument(format!("give a prompt, and at most {MAX_IMAGES} images")));
    }
    let record = if turn_id.is_empty() { None } else { runtime.store.turn(&turn_id).await.map_err(store_status)? };
    let turn = record.map(|record| record.turn);
    let snapshot = runtime.feed.current();
    let config = snapshot.config();
    let agent =
        super::agent(config, turn.as_ref().filter(|_| agent_id.is_empty()).map_or(&agent_id, |turn| &turn.agent_id))?;
    let payer = match &turn {
        Some(turn) => Payer::of_turn(&runtime.store, config, agent, turn).await.map_err(store_status)?,
        None => Payer::of_agent(config, agent),
    };
    let chain = match agent.image_model.as_ref().or(config.agents.defaults.image_model.as_ref()) {
        Some(choice) if model.is_empty() && !images.is_empty() => Chain::of(&snapshot, agent, choice.names()),
        _ => Chain::new(&snapshot, agent, &model),
    };
    let (system, question) = (SystemPrompt::of(system), input::question(prompt));
    let chat = Chat::new(Prompt { images: &images, ..Prompt::question(&system, &question) });
    let mut chat = if max_tokens == 0 { chat } else { chat.at_most(max_tokens) };
    let answer = runtime.models.ask(&chain, &payer, &mut chat).await.map_err(status)?;
    let model = answer.model.clone();
    let (reply, usage) = pay(runtime, &payer, answer).await?;
    Ok(CompleteResponse { text: visible(&reply.text), model, usage: Some(usage) })
}

pub async fn embed(runtime: &Runtime, request: &EmbedRequest) -> Result<EmbedResponse, Status> {
    if request.model.is_empty() || !(1..=MAX_TEXTS).contains(&request.texts.len()) {
        return Err(Status::invalid_argument(format!("give a model, and 1 to {MAX_TEXTS} texts")));
    }
    let snapshot = runtime.feed.current();
    let agent = super::agent(snapshot.config(), &request.agent_id)?;
    let (chain, payer) = (Chain::new(&snapshot, agent, &request.model), Payer::of_agent(snapshot.config(), agent));
    let answer = runtime.models.ask(&chain, &payer, &mut Embed(&request.texts)).await.map_err(status)?;
    let (vectors, usage) = pay(runtime, &payer, answer).await?;
    Ok(EmbedResponse {
        embeddings: vectors.into_iter().map(|values| Embedding { values }).collect(),
        usage: Some(usage),
    })
}

async fn pay<T>(runtime: &Runtime, payer: &Payer, answer: Answer<T>) -> Result<(T, Usage), Status> {
    let (usage, mut commit) = (answer.usage, Commit::new());
    let output = answer.pay(&mut commit, payer);
    commit.run(&runtime.store).await.map_err(store_status)?;
    Ok((output, usage))
}

fn status(no_answer: NoAnswer) -> Status {
    match no_answer {
        NoAnswer::OverBudget(text) => Status::resource_exhausted(text),
        NoAnswer::NotSetUp(text) => Status::failed_precondition(text),
        NoAnswer::Rejected(text) => Status::invalid_argument(text),
        NoAnswer::Unavailable(text) => Status::unavailable(text),
        NoAnswer::Store(error) => store_status(error),
    }
}
