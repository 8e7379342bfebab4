#!/usr/bin/env python3
"""Moves the jobs that Scheduler could not deliver back to a stack's retry queue.

SQS's own redrive cannot, since these messages did not come from a queue. This needs boto3, and
takes its credentials and region from the usual AWS settings. It is safe to interrupt and to repeat.
"""

import argparse
import json
import sys

import boto3
from botocore.exceptions import BotoCoreError, ClientError


def job_in(body: str) -> str | None:
    """A dead letter holds the job itself, or the SendMessage request that carried it."""
    match json.loads(body):
        case {"MessageBody": str(job)}:
            return job
        case {"format": _, "job": _}:
            return body
    return None


def redrive(stack: str) -> tuple[int, int]:
    """Returns how many messages it moved, and how many it left because they hold no job."""
    sqs = boto3.client("sqs")
    source = sqs.get_queue_url(QueueName=f"{stack}-schedules-dlq")["QueueUrl"]
    target = sqs.get_queue_url(QueueName=f"{stack}-retries")["QueueUrl"]
    moved = left = 0
    while messages := sqs.receive_message(
        QueueUrl=source,
        MaxNumberOfMessages=10,
        WaitTimeSeconds=2,
        VisibilityTimeout=300,
    ).get("Messages"):
        for message in messages:
            try:
                job = job_in(message["Body"])
            except json.JSONDecodeError:
                job = None
            if job is None:
                left += 1
                continue
            sqs.send_message(QueueUrl=target, MessageBody=job)
            sqs.delete_message(QueueUrl=source, ReceiptHandle=message["ReceiptHandle"])
            moved += 1
    return moved, left


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stack", help="the stack's name")
    stack = parser.parse_args().stack
    try:
        moved, left = redrive(stack)
    except (BotoCoreError, ClientError) as error:
        sys.exit(f"Cannot redrive {stack}-schedules-dlq: {error}")
    print(f"Jobs moved to {stack}-retries: {moved}")
    if left:
        sys.exit(f"Messages left on {stack}-schedules-dlq, as they hold no job: {left}")


if __name__ == "__main__":
    main()
