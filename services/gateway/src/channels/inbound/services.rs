//! Calls to the router and the memory service for a message that must not be lost.

use std::time::Duration;

use guildhall_domain::FailureKind;
use guildhall_proto::gateway::AccountState;
use guildhall_rpc::failure_kind;
use guildhall_store::RetryPolicy;
use tokio::time::sleep;
use tonic::{Code, Response, Status};

use crate::channels::account::Account;

pub const UNTIL_STORED: RetryPolicy = RetryPolicy::new(Duration::from_secs(1), Duration::from_secs(4));

/// Repeats a call while the service is away, and shows the account as failing meanwhile. An error is final.
pub async fn call_until_answered<T, Call>(account: &Account, call: impl Fn() -> Call) -> Result<T, Status>
where
    Call: Future<Output = Result<Response<T>, Status>>,
{
    let (mut backoff, mut problem) = (UNTIL_STORED.backoff(), None);
    loop {
        let status = match call().await {
            Err(status) if kind(&status).is_transient() => status,
            answered => {
                problem.inspect(|problem: &String| account.clear(problem));
                return answered.map(Response::into_inner);
            }
        };
        let problem = problem.insert(format!("a message waits to be stored: {}", status.message()));
        account.report(AccountState::Failing, problem);
        sleep(backoff.after(kind(&status)).ok_or(status)?).await;
    }
}

/// These calls are repeated without end, so two rules differ from the usual ones.
fn kind(status: &Status) -> FailureKind {
    match status.code() {
        // A message outlasts an overload, and a change of the services' token.
        Code::ResourceExhausted | Code::Unauthenticated => FailureKind::Unavailable,
        // A message that breaks the service must not block its conversation for good.
        Code::Internal | Code::DataLoss | Code::OutOfRange => FailureKind::Refused,
        _ => failure_kind(status),
    }
}
