//! `ChannelsService`.

use std::sync::Arc;

use guildhall_config::{BotAccount, Descriptor, Document, Env};
use guildhall_domain::{BotId, DeliveryId};
use guildhall_proto::gateway::channels_service_server::ChannelsService;
use guildhall_proto::gateway::{
    AccountState, AccountStatus, CheckTokensRequest, CheckTokensResponse, DiscardDeadLetterRequest,
    DiscardDeadLetterResponse, ListAccountsRequest, ListAccountsResponse, ListDeadLettersRequest,
    ListDeadLettersResponse, ProbeAccountRequest, ProbeAccountResponse, RetryDeadLetterRequest,
    RetryDeadLetterResponse,
};
use guildhall_rpc::paging::{self, PageLimits};
use guildhall_rpc::{Role, require_operator, store_status};
use guildhall_store::{Queue, StoreError};
use tonic::{Request, Response, Status};

use super::adapter::ChatPlatform;
use super::{Shared, account, probe};

const PAGES: PageLimits = PageLimits { default: 100, max: 100 };

pub struct Service(pub(super) Arc<Shared>, pub(super) &'static [&'static ChatPlatform]);

#[tonic::async_trait]
impl ChannelsService for Service {
    async fn list_accounts(
        &self,
        request: Request<ListAccountsRequest>,
    ) -> Result<Response<ListAccountsResponse>, Status> {
        let ListAccountsRequest { page_size, page_token } = request.into_inner();
        let snapshot = self.0.config.current();
        let all = snapshot.config().channels.accounts().iter().collect();
        let (page, next_page_token) = paging::by_offset(all, PAGES.size(page_size), &page_token)?;
        let replicas = self.0.store.replicas().await.map_err(store_status)?;
        let gateways = replicas.iter().filter(|replica| replica.role == Role::Gateway.name()).count() as u32;
        let mut accounts = Vec::new();
        for settings in page {
            let status = self.status(settings).await.map_err(store_status)?;
            let standby_count = if status.holder.is_empty() { 0 } else { gateways.saturating_sub(1) };
            accounts.push(AccountStatus { standby_count, ..status });
        }
        Ok(Response::new(ListAccountsResponse { accounts, next_page_token }))
    }

    async fn probe_account(
        &self,
        request: Request<ProbeAccountRequest>,
    ) -> Result<Response<ProbeAccountResponse>, Status> {
        let ProbeAccountRequest { channel, account_id } = request.into_inner();
        let snapshot = self.0.config.current();
        let settings = snapshot.config().channels.account(&channel, &account_id);
        let (Some(settings), Some(account)) = (settings, self.0.accounts.get(&BotId::new(&channel, &account_id)))
        else {
            let remedy = "`guildhall channels status` lists the accounts";
            return Err(Status::not_found(format!("no {channel} account `{account_id}` is enabled: {remedy}")));
        };
        let status = self.status(settings).await.map_err(store_status)?;
        Ok(Response::new(ProbeAccountResponse { checks: probe::run(&account, settings, &status).await }))
    }

    async fn check_tokens(
        &self,
        request: Request<CheckTokensRequest>,
    ) -> Result<Response<CheckTokensResponse>, Status> {
        require_operator(&request)?;
        let request = request.into_inner();
        let unknown = || Status::invalid_argument(format!("the platform must be {}", Descriptor::names()));
        let platform = self.1.iter().find(|platform| platform.name == request.channel).ok_or_else(unknown)?;
        let document = trial_config(Descriptor::of(platform.name).ok_or_else(unknown)?, request)?;
        let settings = document.config.channels.accounts().first().ok_or_else(unknown)?;
        let connection = account::connection(&document.config, settings, document.env());
        let account = account::Account::new(platform, settings.bot_id(), connection);
        let (bot, checks) = probe::of_settings(&account, settings).await;
        let later = if bot.is_some() { probe::of_webhook(&account).await } else { Vec::new() };
        let next_steps = later.into_iter().filter(|check| !check.passed).map(|check| check.detail).collect();
        let (bot_name, chat_url, invite_url) = bot.map(|it| (it.name, it.chat_url, it.invite_url)).unwrap_or_default();
        Ok(Response::new(CheckTokensResponse { bot_name, checks, chat_url, invite_url, next_steps }))
    }

    async fn list_dead_letters(
        &self,
        request: Request<ListDeadLettersRequest>,
    ) -> Result<Response<ListDeadLettersResponse>, Status> {
        let ListDeadLettersRequest { page_size, page_token } = request.into_inner();
        let page = self.0.store.dead_letters(PAGES.size(page_size), &page_token).await;
        let (dead_letters, next_page_token) = page.map_err(store_status)?;
        Ok(Response::new(ListDeadLettersResponse { dead_letters, next_page_token }))
    }

    async fn retry_dead_letter(
        &self,
        request: Request<RetryDeadLetterRequest>,
    ) -> Result<Response<RetryDeadLetterResponse>, Status> {
        require_operator(&request)?;
        let id = &DeliveryId::from(request.into_inner().id);
        found(id, self.0.store.retry_dead_letter(id).await, RetryDeadLetterResponse {})
    }

    async fn discard_dead_letter(
        &self,
        request: Request<DiscardDeadLetterRequest>,
    ) -> Result<Response<DiscardDeadLetterResponse>, Status> {
        require_operator(&request)?;
        let id = &DeliveryId::from(request.into_inner().id);
        found(id, self.0.store.discard_dead_letter(id).await, DiscardDeadLetterResponse {})
    }
}

impl Service {
    /// What the account's holder says. If it has no holder, what this gateway knows.
    async fn status(&self, settings: &BotAccount) -> Result<AccountStatus, StoreError> {
        let (store, id) = (&self.0.store, settings.bot_id());
        let own = self.0.accounts.get(&id).map(|account| account.status.borrow().clone());
        let state = if settings.common.is_enabled() { AccountState::Connecting } else { AccountState::Disabled };
        let status = store.account_status(&id).await?.or(own).unwrap_or_else(|| account::status(&id, state));
        let chats = store.waiting_chats(jiff::Timestamp::MAX).await?.into_iter().filter(|chat| chat.account == id);
        let awaited_people: Vec<String> = chats.map(|chat| chat.person_id().into()).collect();
        let waiting_conversations = store.queue_depth(Queue::OUTBOX, &id).await? + awaited_people.len() as u64;
        Ok(AccountStatus { waiting_conversations, awaited_people, ..status })
    }
}

/// A config with one account, which has these tokens and nothing else.
fn trial_config(platform: &Descriptor, request: CheckTokensRequest) -> Result<Document, Status> {
    let variables = || platform.all_tokens().map(|(_, variable)| *variable);
    if request.tokens.len() != variables().count() || request.tokens.iter().any(String::is_empty) {
        let needed = variables().collect::<Vec<_>>().join(", then ");
        return Err(Status::invalid_argument(format!("a bot on {} needs {needed}", platform.title)));
    }
    let mut account = serde_json::json!({});
    if !request.api_url.is_empty() {
        account["apiUrl"] = request.api_url.into();
    }
    let config =
        serde_json::json!({ "agents": { "list": [{ "id": "main" }] }, "channels": { platform.name: account } });
    Document::parse(&config.to_string(), &Env::from_pairs(variables().zip(request.tokens)))
        .map_err(|errors| Status::invalid_argument(errors.to_string()))
}

fn found<T>(id: &DeliveryId, existed: Result<bool, StoreError>, response: T) -> Result<Response<T>, Status> {
    if existed.map_err(store_status)? {
        return Ok(Response::new(response));
    }
    Err(Status::not_found(format!("no dead letter has the id `{id}`: `guildhall channels dead-letters` lists them")))
}
