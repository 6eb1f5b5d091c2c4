//! The latest chains of hand-offs, for a person who watches the team work.

use futures::future::try_join_all;
use guildhall_domain::TurnId;
use guildhall_proto::common::{TurnResult, TurnStatus};
use guildhall_proto::router::{
    Chain, ChainReport, Errand, HandOff, HandOffReport, HandOffState, ListHandOffsRequest, ListHandOffsResponse,
};
use guildhall_rpc::paging::PageLimits;
use guildhall_store::router::chains::{self, StoredChain};
use guildhall_store::{Store, StoreError};
use guildhall_text::truncate;

const PAGES: PageLimits = PageLimits { default: 10, max: 50 };
const MAX_HAND_OFFS: usize = 30;
const EXCERPT_CHARS: usize = 1000;

pub(crate) async fn list_hand_offs(
    store: &Store,
    request: &ListHandOffsRequest,
) -> Result<ListHandOffsResponse, StoreError> {
    let (first_turns, next_page_token) =
        chains::page(store, PAGES.size(request.page_size), &request.page_token).await?;
    let reports = try_join_all(first_turns.iter().map(|id| report_chain(store, id))).await?;
    Ok(ListHandOffsResponse { chains: reports.into_iter().flatten().collect(), next_page_token })
}

/// `None` once the first turn is past its retention.
async fn report_chain(store: &Store, first_turn: &TurnId) -> Result<Option<ChainReport>, StoreError> {
    let (stored, first) = tokio::try_join!(StoredChain::read(store, first_turn), store.turn_alone(first_turn))?;
    let Some(first) = first else { return Ok(None) };
    let earlier = stored.chain.hand_offs.len().saturating_sub(MAX_HAND_OFFS);
    let latest = with_errands(&stored.chain).into_iter().skip(earlier);
    Ok(Some(ChainReport {
        hand_offs: try_join_all(latest.map(|(hand_off, errand)| report(store, hand_off, errand))).await?,
        earlier_hand_offs: earlier as u32,
        excerpt: truncate(&first.text, EXCERPT_CHARS),
        message_id: first.message_id,
        sender: first.sender,
        audience: first.audience,
        create_time: first.create_time,
    }))
}

/// Each hand-off that passed began one errand with a caller, in the same order. One that was stopped has none.
fn with_errands(chain: &Chain) -> Vec<(&HandOff, Option<&Errand>)> {
    let mut errands = chain.errands.iter().filter(|errand| errand.caller.is_some());
    chain.hand_offs.iter().map(|it| (it, if it.turn_id.is_empty() { None } else { errands.next() })).collect()
}

async fn report(store: &Store, hand_off: &HandOff, errand: Option<&Errand>) -> Result<HandOffReport, StoreError> {
    let report = HandOffReport { hand_off: Some(hand_off.clone()), ..HandOffReport::default() };
    let Some(errand) = errand else { return Ok(HandOffReport { state: HandOffState::Refused.into(), ..report }) };
    let asking = TurnId::from(&hand_off.turn_id);
    let answering =
        if errand.answer_turn_id.is_empty() { asking.clone() } else { TurnId::from(&errand.answer_turn_id) };
    let (turn, result) = tokio::try_join!(store.turn_alone(&asking), store.turn_result(&answering))?;
    let (turn, result) = (turn.unwrap_or_default(), result.filter(|_| errand.done).unwrap_or_default());
    Ok(HandOffReport {
        state: state(errand, &result).into(),
        request: truncate(&turn.text, EXCERPT_CHARS),
        answer: if result.status() == TurnStatus::Silent {
            String::new()
        } else {
            truncate(&result.text, EXCERPT_CHARS)
        },
        create_time: turn.create_time,
        end_time: result.end_time,
        ..report
    })
}

fn state(errand: &Errand, result: &TurnResult) -> HandOffState {
    match result.status() {
        _ if !errand.done && errand.open_turn_ids.is_empty() => HandOffState::Waiting,
        _ if !errand.done => HandOffState::Working,
        TurnStatus::Answered => HandOffState::Answered,
        TurnStatus::Silent => HandOffState::Silent,
        TurnStatus::Failed | TurnStatus::Refused | TurnStatus::Unspecified => HandOffState::Failed,
    }
}
