//! Guided set-up.

pub fn routes() -> axum::Router<std::sync::Arc<crate::Console>> {
    axum::Router::new()
}
