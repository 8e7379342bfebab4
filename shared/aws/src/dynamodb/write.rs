//! Conditional writes and transactions.
//!
//! The SDK repeats a call whose answer it did not get, so a write may meet its own effect. A put
//! knows its own revision, and a transaction carries a token that the SDK keeps across its tries.

use aws_sdk_dynamodb::operation::delete_item::DeleteItemError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{CancellationReason, Delete, Put, TransactWriteItem};
use hookferry_ports::{Condition, Fault, Item, Key, Revision, Write};

use super::row::{self, EXPIRY, PARTITION, REVISION, Row};
use super::{DynamoTable, SERVICE};
use crate::failure::{Backoff, describe, fault, is_passing};

enum Outcome {
    Written,
    ConditionFailed,
    /// Nothing was written, for a passing cause that the SDK does not retry.
    TryAgain(String),
}

impl DynamoTable {
    pub(super) async fn write_all_or_none(&self, writes: &[Write]) -> Result<bool, Fault> {
        let mut backoff = Backoff::new(SERVICE);
        loop {
            let outcome = match writes {
                [Write::Put(item, condition)] => self.put(item, *condition).await?,
                [Write::Delete(key, Condition::Always)] => self.delete(key).await?,
                // A conditional delete leaves no revision to know itself by, so it needs the token.
                _ => self.transact(writes).await?,
            };
            match outcome {
                Outcome::Written => return Ok(true),
                Outcome::ConditionFailed => return Ok(false),
                Outcome::TryAgain(cause) => backoff.pause(&cause).await?,
            }
        }
    }

    async fn put(&self, item: &Item, condition: Condition) -> Result<Outcome, Fault> {
        let (expression, values) =
            check(condition).map(|check| or_has(check, item.revision)).unzip();
        let call = self
            .client
            .put_item()
            .table_name(&self.name)
            .set_item(Some(row::from_item(item)))
            .set_condition_expression(expression)
            .set_expression_attribute_values(values);
        let Err(error) = call.send().await else { return Ok(Outcome::Written) };
        match error.as_service_error() {
            Some(PutItemError::ConditionalCheckFailedException(_)) => Ok(Outcome::ConditionFailed),
            Some(PutItemError::TransactionConflictException(conflict)) => {
                Ok(Outcome::TryAgain(conflict.to_string()))
            }
            _ => Err(fault(SERVICE, &error)),
        }
    }

    async fn delete(&self, key: &Key) -> Result<Outcome, Fault> {
        let call =
            self.client.delete_item().table_name(&self.name).set_key(Some(row::from_key(key)));
        let Err(error) = call.send().await else { return Ok(Outcome::Written) };
        match error.as_service_error() {
            Some(DeleteItemError::TransactionConflictException(conflict)) => {
                Ok(Outcome::TryAgain(conflict.to_string()))
            }
            _ => Err(fault(SERVICE, &error)),
        }
    }

    async fn transact(&self, writes: &[Write]) -> Result<Outcome, Fault> {
        let steps = writes.iter().map(|write| self.step(write)).collect();
        let call = self.client.transact_write_items().set_transact_items(Some(steps));
        let Err(error) = call.send().await else { return Ok(Outcome::Written) };
        match error.as_service_error() {
            Some(TransactWriteItemsError::TransactionCanceledException(canceled)) => {
                judge_cancellation(canceled.cancellation_reasons())
            }
            _ => Err(fault(SERVICE, &error)),
        }
    }

    fn step(&self, write: &Write) -> TransactWriteItem {
        let (Write::Put(_, condition) | Write::Delete(_, condition)) = write;
        let (expression, values) = check(*condition).unzip();
        let step = TransactWriteItem::builder();
        match write {
            Write::Put(item, _) => {
                let put = Put::builder()
                    .table_name(&self.name)
                    .set_item(Some(row::from_item(item)))
                    .set_condition_expression(expression)
                    .set_expression_attribute_values(values);
                step.put(put.build().expect("the table and the item are set")).build()
            }
            Write::Delete(key, _) => {
                let delete = Delete::builder()
                    .table_name(&self.name)
                    .set_key(Some(row::from_key(key)))
                    .set_condition_expression(expression)
                    .set_expression_attribute_values(values);
                step.delete(delete.build().expect("the table and the key are set")).build()
            }
        }
    }
}

/// A condition expression and the values of its placeholders.
type Check = (String, Row);

fn check(condition: Condition) -> Option<Check> {
    let (expression, given) = match condition {
        Condition::Always => return None,
        Condition::Vacant { now } => {
            (format!("attribute_not_exists({PARTITION}) OR {EXPIRY} <= :given"), now.seconds())
        }
        Condition::Unchanged(revision) => (format!("{REVISION} = :given"), revision.0),
    };
    Some((expression, Row::from([(":given".to_owned(), row::number(given))])))
}

fn or_has((expression, mut values): Check, own: Revision) -> Check {
    values.insert(":own".to_owned(), row::number(own.0));
    (format!("{expression} OR {REVISION} = :own"), values)
}

/// There is a reason for each write. That of a write which was not to blame has the code `None`.
fn judge_cancellation(reasons: &[CancellationReason]) -> Result<Outcome, Fault> {
    let mut outcome = Outcome::TryAgain("a transaction was canceled".to_owned());
    // Whoever learns that another write came first may count on queries finding all of that write.
    let meets_another = reasons.iter().any(|reason| reason.code() == Some("TransactionConflict"));
    for reason in reasons {
        match reason.code() {
            None | Some("None") => {}
            Some("ConditionalCheckFailed") if meets_another => {}
            Some("ConditionalCheckFailed") => return Ok(Outcome::ConditionFailed),
            Some(code) if is_passing(code) => {
                outcome = Outcome::TryAgain(describe(code, reason.message()));
            }
            Some(code) => return Err(Fault::refused(SERVICE, describe(code, reason.message()))),
        }
    }
    Ok(outcome)
}
