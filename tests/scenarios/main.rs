//! Guildhall's behaviour, seen from outside: the real binary and real Redis, with fakes of the platforms and models.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

mod api;
mod architecture;
mod bridge;
mod channels;
mod chat;
mod commands;
mod config;
mod console;
mod guild;
mod manual;
mod memory;
mod routing;
mod runtime;
mod score;
mod setup;
mod spine;
mod storage;
mod tools;
mod upsets;
mod work;
