//! A caller together with the organization that they act for.

use std::ops::Deref;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use hookferry_domain::{Name, OrgRef};
use hookferry_service::{Settings, Target};
use tracing::Span;
use tracing::field::display;

use crate::{ApiError, Caller};

pub struct Acting {
    pub(crate) caller: Caller,
    pub settings: Arc<Settings>,
}

impl Caller {
    pub async fn acting(self) -> Result<Acting, ApiError> {
        Ok(Acting { settings: self.organization().await?, caller: self })
    }
}

impl<S: Sync> FromRequestParts<S> for Acting {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        Caller::from_request_parts(parts, state).await?.acting().await
    }
}

impl Deref for Acting {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}

impl Acting {
    pub fn org(&self) -> &OrgRef {
        self.settings.org()
    }

    /// One of the organization's own endpoints.
    pub fn target(&self, name: &Name) -> Result<&Target, ApiError> {
        let target =
            self.settings.target_named(name).ok_or_else(|| ApiError::not_found("webhook"))?;
        Span::current().record("webhook_id", display(target.endpoint.id));
        Ok(target)
    }
}
