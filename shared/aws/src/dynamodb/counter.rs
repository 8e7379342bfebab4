//! Counters. An update expression has no `max`, so one at its floor or above takes one conditional
//! update, and one below it takes a second.
//!
//! If an answer is lost, the SDK's retry adds twice. That gives up a rate-limit slot or a replay of
//! the day's quota, and never grants one too many.

use aws_sdk_dynamodb::operation::update_item::UpdateItemError;
use aws_sdk_dynamodb::types::ReturnValue;
use hookferry_ports::{Fault, Key};

use super::row::{self, COUNT, EXPIRY};
use super::{DynamoTable, SERVICE};
use crate::failure::{Backoff, fault};

impl DynamoTable {
    pub(super) async fn add_to_counter(
        &self,
        key: &Key,
        amount: i64,
        floor: i64,
        expires_at: i64,
    ) -> Result<i64, Fault> {
        let from_count = (
            format!("attribute_not_exists({COUNT}) OR {COUNT} >= :floor"),
            format!("if_not_exists({COUNT}, :floor)"),
        );
        let from_floor = (format!("{COUNT} < :floor"), ":floor".to_owned());
        let mut backoff = Backoff::new(SERVICE);
        loop {
            // The last is for when another caller has raised the counter between the first two.
            for (condition, base) in [&from_count, &from_floor, &from_count] {
                let call = self
                    .client
                    .update_item()
                    .table_name(&self.name)
                    .set_key(Some(row::from_key(key)))
                    .condition_expression(condition)
                    .update_expression(format!(
                        "SET {COUNT} = {base} + :amount, {EXPIRY} = :expiry"
                    ))
                    .expression_attribute_values(":floor", row::number(floor))
                    .expression_attribute_values(":amount", row::number(amount))
                    .expression_attribute_values(":expiry", row::number(expires_at))
                    .return_values(ReturnValue::AllNew);
                let error = match call.send().await {
                    Ok(answer) => {
                        return row::read_number(&answer.attributes.unwrap_or_default(), COUNT);
                    }
                    Err(error) => error,
                };
                let Some(UpdateItemError::ConditionalCheckFailedException(_)) =
                    error.as_service_error()
                else {
                    return Err(fault(SERVICE, &error));
                };
            }
            backoff.pause("a counter kept moving across its floor").await?;
        }
    }
}
