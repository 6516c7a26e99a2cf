"""Authenticates to MemoryDB or ElastiCache with the function's IAM role instead of a password.

botocore's signer would add a third to the cold start, so this uses AWS's standalone one.
"""

from urllib.parse import quote, urlencode

from aws_sdk_signers import URI, AWSRequest, Fields, SigV4Signer, SigV4SigningProperties
from redis.credentials import CredentialProvider

from rankboard.clock import read_system_clock, to_datetime
from rankboard.settings import Settings

TOKEN_TTL_SECONDS = 900


class IamCredentials(CredentialProvider):
    def __init__(self, username: str, settings: Settings) -> None:
        self._username, self._settings = username, settings

    def get_credentials(self) -> tuple[str, str]:
        """The token is a presigned URL without its scheme, which `sign` cannot produce."""
        settings, signer = self._settings, SigV4Signer()
        host, region = settings.redis_iam_name.lower(), settings.aws_region
        service = settings.redis_iam_service.removesuffix("-serverless")
        date = f"{to_datetime(read_system_clock()):%Y%m%dT%H%M%SZ}"
        scope = f"{date[:8]}/{region}/{service}/aws4_request"
        parameters = {
            "Action": "connect",
            "User": self._username,
            "ResourceType": "ServerlessCache" if settings.is_redis_serverless else "",
            "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
            "X-Amz-Credential": f"{settings.aws_access_key_id}/{scope}",
            "X-Amz-Date": date,
            "X-Amz-Expires": TOKEN_TTL_SECONDS,
            "X-Amz-SignedHeaders": "host",
            "X-Amz-Security-Token": settings.aws_session_token,
        }
        query = urlencode([item for item in parameters.items() if item[1]], quote_via=quote)
        properties = SigV4SigningProperties(region=region, service=service, date=date)
        request = AWSRequest(
            destination=URI(host=host, query=query), method="GET", body=None, fields=Fields()
        )
        canonical_request = signer.canonical_request(signing_properties=properties, request=request)
        signature = signer._signature(
            string_to_sign=signer.string_to_sign(
                canonical_request=canonical_request, signing_properties=properties
            ),
            secret_key=settings.aws_secret_access_key,
            signing_properties=properties,
        )
        return self._username, f"{host}/?{query}&X-Amz-Signature={signature}"
