AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Rankboard, exact real-time leaderboards on Lambda and Redis

Metadata:
  cfn-lint:
    config:
      # These check a parameter's empty default even where a condition excludes it. The tests lint
      # each combination of parameters with them enabled.
      ignore_checks: [W1030, W1033]

Parameters:
  Architecture:
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
    Description: The functions' CPU architecture. The same build runs on both.
  AlarmEmail:
    Type: String
    Default: ""
    Description: An email address to subscribe to the alarm topic.
  CorsOrigins:
    Type: CommaDelimitedList
    Default: "*"
    Description: Comma-separated origins allowed by CORS. Requests still require a token.
  RequestsPerSecond:
    Type: Number
    Default: 1000
    MinValue: 1
    Description: The throttling rate limit of each authenticated route.
  PublicRequestsPerSecond:
    Type: Number
    Default: 100
    MinValue: 1
    Description: The throttling rate limit of the public page.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1827, 3653]
    Description: The retention period of the function logs and the access log.
  RouteMetrics:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Publish API Gateway's metrics for each route. They are billed as custom metrics.
  PlayerTokenIssuer:
    Type: String
    Default: ""
    AllowedPattern: (https://\S+)?
    ConstraintDescription: must be empty or start with https://
    Description: The iss claim of players' OIDC tokens. If empty, player tokens are disabled.
  PlayerTokenAudience:
    Type: String
    Default: ""
    Description: Comma-separated audiences or client ids to accept in player tokens.
  PlayerSubmissionsPerMinute:
    Type: Number
    Default: 60
    MinValue: 1
    Description: The rate limit on submissions with a player token, per player and board.
  StoreType:
    Type: String
    Default: memorydb
    AllowedValues: [memorydb, elasticache-serverless, external]
    Description: The Redis service. Changing this retains the previous store, and does not copy it.
  RedisUrlSecretArn:
    Type: String
    Default: ""
    AllowedPattern: (arn:[a-z-]+:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@-]+-[A-Za-z0-9]{6})?
    ConstraintDescription: must be empty or the complete ARN of a Secrets Manager secret
    Description: With StoreType external, the secret whose value is the Redis URL.
  RedisIsDurable:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: With StoreType external, whether no restart or failover loses an acknowledged write.
  SubnetIds:
    Type: String
    Default: ""
    AllowedPattern: (subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?
    ConstraintDescription: must be empty or comma-separated subnet ids
    Description: With StoreType external, subnets that can reach Redis, S3 and Secrets Manager.
  SecurityGroupIds:
    Type: String
    Default: ""
    AllowedPattern: (sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?
    ConstraintDescription: must be empty or comma-separated security group ids
    Description: The functions' security groups in SubnetIds.
  StoreNodeType:
    Type: String
    Default: db.t4g.small
    AllowedPattern: db\.\w+\.\w+
    Description: The MemoryDB node type. A board must fit in one node.
  StoreShards:
    Type: Number
    Default: 1
    MinValue: 1
    Description: The number of MemoryDB shards that boards are distributed across.
  StoreReplicas:
    Type: Number
    Default: 1
    MinValue: 0
    MaxValue: 5
    Description: Replicas per shard. With 0, a node failure causes 503s until the node is replaced.
  StoreSnapshot:
    Type: String
    Default: ""
    Description: A snapshot to restore into a new cluster or cache. Also increment StoreGeneration.
  StoreGeneration:
    Type: Number
    Default: 1
    MinValue: 1
    Description: Changing this creates a new cluster or cache, and retains the previous one.
  ZoneIds:
    Type: String
    Default: ""
    AllowedPattern: ([a-z0-9-]+-az\d+,[a-z0-9-]+-az\d+)?
    ConstraintDescription: must be empty or two zone ids, such as use1-az2,use1-az4
    Description: Two availability zone ids that support MemoryDB, or empty for defaults. Immutable.
  DomainName:
    Type: String
    Default: ""
    AllowedPattern: (([a-z0-9-]+\.)+[a-z0-9-]+)?
    ConstraintDescription: must be empty or a lowercase host name, such as scores.example.com
    Description: A custom domain for the API.
  CertificateArn:
    Type: String
    Default: ""
    AllowedPattern: (arn:[a-z-]+:acm:[a-z0-9-]+:\d{12}:certificate/[\w-]+)?
    ConstraintDescription: must be empty or the ARN of an ACM certificate
    Description: The certificate for DomainName, in the stack's region.
  PublicCacheSeconds:
    Type: Number
    Default: 0
    AllowedValues: [0, 1, 2, 5, 10, 15, 30, 60, 120, 300]
    Description: How long CloudFront caches a public page. With 0, there is no distribution.
  PublicDomainName:
    Type: String
    Default: ""
    AllowedPattern: (([a-z0-9-]+\.)+[a-z0-9-]+)?
    ConstraintDescription: must be empty or a lowercase host name, such as boards.example.com
    Description: A custom domain for the CloudFront distribution.
  PublicCertificateArn:
    Type: String
    Default: ""
    AllowedPattern: (arn:aws:acm:us-east-1:\d{12}:certificate/[\w-]+)?
    ConstraintDescription: must be empty or the ARN of an ACM certificate in us-east-1
    Description: The certificate for PublicDomainName. CloudFront requires it to be in us-east-1.

Rules:
  IssuerNeedsAudience:
    RuleCondition: !Not [!Equals [!Ref PlayerTokenIssuer, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref PlayerTokenAudience, ""]]
        AssertDescription: PlayerTokenIssuer requires a PlayerTokenAudience.
  ExternalStoreNeedsSecret:
    RuleCondition: !Equals [!Ref StoreType, external]
    Assertions:
      - Assert: !Not [!Equals [!Ref RedisUrlSecretArn, ""]]
        AssertDescription: StoreType external requires a RedisUrlSecretArn.
  # Otherwise, omitting StoreType would create a MemoryDB cluster and ignore these parameters.
  SecretAndSubnetsNeedExternalStore:
    RuleCondition: !Not [!Equals [!Ref StoreType, external]]
    Assertions:
      - Assert: !And [!Equals [!Ref RedisUrlSecretArn, ""], !Equals [!Ref SubnetIds, ""]]
        AssertDescription: RedisUrlSecretArn and SubnetIds require StoreType external.
  PublicDomainNeedsCache:
    RuleCondition: !Not [!Equals [!Ref PublicDomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref PublicCacheSeconds, "0"]]
        AssertDescription: PublicDomainName requires PublicCacheSeconds above 0.
      - Assert: !Not [!Equals [!Ref PublicDomainName, !Ref DomainName]]
        AssertDescription: PublicDomainName must differ from DomainName.
  PairedParameters:
    Assertions:
      - Assert: !Or
          - !And [!Equals [!Ref SubnetIds, ""], !Equals [!Ref SecurityGroupIds, ""]]
          - !And [!Not [!Equals [!Ref SubnetIds, ""]], !Not [!Equals [!Ref SecurityGroupIds, ""]]]
        AssertDescription: Set both SubnetIds and SecurityGroupIds, or neither.
      - Assert: !Or
          - !And [!Equals [!Ref DomainName, ""], !Equals [!Ref CertificateArn, ""]]
          - !And [!Not [!Equals [!Ref DomainName, ""]], !Not [!Equals [!Ref CertificateArn, ""]]]
        AssertDescription: Set both DomainName and CertificateArn, or neither.
      - Assert: !Or
          - !And [!Equals [!Ref PublicDomainName, ""], !Equals [!Ref PublicCertificateArn, ""]]
          - !And [!Not [!Equals [!Ref PublicDomainName, ""]], !Not [!Equals [!Ref PublicCertificateArn, ""]]]
        AssertDescription: Set both PublicDomainName and PublicCertificateArn, or neither.

Conditions:
  UsesMemoryDb: !Equals [!Ref StoreType, memorydb]
  UsesServerlessCache: !Equals [!Ref StoreType, elasticache-serverless]
  UsesExternalStore: !Equals [!Ref StoreType, external]
  UsesManagedStore: !Not [!Condition UsesExternalStore]
  HasSubnetIds: !Not [!Equals [!Ref SubnetIds, ""]]
  UsesVpc: !Or [!Condition UsesMemoryDb, !Condition HasSubnetIds]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  HasPublicCache: !Not [!Equals [!Ref PublicCacheSeconds, "0"]]
  HasPublicDomain: !And [!Condition HasPublicCache, !Not [!Equals [!Ref PublicDomainName, ""]]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasSnapshot: !Not [!Equals [!Ref StoreSnapshot, ""]]
  HasZoneIds: !Not [!Equals [!Ref ZoneIds, ""]]
  # Any zone name in us-east-1 may map to use1-az3, which does not support MemoryDB.
  PicksZonesById: !Or [!Condition HasZoneIds, !Equals [!Ref AWS::Region, us-east-1]]

Globals:
  Function:
    Runtime: python3.14
    Architectures: [!Ref Architecture]
    MemorySize: 1024
    Timeout: 10
    Layers: [!Ref SharedLayer]
    LoggingConfig:
      LogGroup: !Ref FunctionLogs
      LogFormat: JSON
      SystemLogLevel: WARN # Omit platform log lines for successful invocations.
    Environment:
      Variables:
        POWERTOOLS_METRICS_NAMESPACE: Rankboard
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
        # The layer's pinned tzdata. By default, Python prefers the operating system's time zones.
        PYTHONTZPATH: /opt/python/tzdata/zoneinfo
        RANKBOARD_REDIS_URL: !If
          - UsesMemoryDb
          - !Sub rediss://${StoreUser}@${Store.ClusterEndpoint.Address}:6379
          - !If [UsesServerlessCache, !Sub "rediss://${CacheUser}@${Cache.Endpoint.Address}:6379", ""]
        RANKBOARD_REDIS_IAM_NAME: !If [UsesMemoryDb, !Ref Store, !If [UsesServerlessCache, !Ref Cache, ""]]
        RANKBOARD_REDIS_IAM_SERVICE: !If [UsesManagedStore, !Ref StoreType, ""]
        RANKBOARD_REDIS_IS_DURABLE: !If [UsesMemoryDb, "true", !Ref RedisIsDurable]
        # Only the ARN, because anyone who can read a function's configuration can read its variables.
        RANKBOARD_REDIS_URL_SECRET: !Ref RedisUrlSecretArn
        # Empty selects the default endpoints. `sam local` can override only declared variables.
        AWS_ENDPOINT_URL_S3: ""
        AWS_ENDPOINT_URL_SECRETS_MANAGER: ""

Resources:
  # ---- API

  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      Auth:
        DefaultAuthorizer: Bearer
        Authorizers:
          Bearer:
            FunctionArn: !GetAtt AuthorizerFunction.Arn
            AuthorizerPayloadFormatVersion: "2.0"
            EnableSimpleResponses: true
            EnableFunctionDefaultPermissions: true
            Identity:
              Headers: [Authorization]
              # Rejections are cached too. This adds to the authorizer's own caches.
              ReauthorizeEvery: 60
          # Without an identity source or a cache, it runs for every request, with or without a cookie.
          ConsoleSession:
            FunctionArn: !GetAtt AuthorizerFunction.Arn
            AuthorizerPayloadFormatVersion: "2.0"
            EnableSimpleResponses: true
            EnableFunctionDefaultPermissions: true
            Identity: {ReauthorizeEvery: 0}
      CorsConfiguration:
        AllowOrigins: !Ref CorsOrigins # With any other intrinsic function, SAM drops the settings below.
        AllowMethods: [GET, POST, PUT, PATCH, DELETE]
        AllowHeaders: [authorization, content-type, idempotency-key, if-match, if-none-match, prefer]
        ExposeHeaders: [etag, preference-applied, retry-after]
        MaxAge: 7200
      DefaultRouteSettings:
        DetailedMetricsEnabled: !Ref RouteMetrics
        ThrottlingRateLimit: !Ref RequestsPerSecond
        ThrottlingBurstLimit: !Ref RequestsPerSecond
      RouteSettings:
        GET /public/{board}:
          DetailedMetricsEnabled: !Ref RouteMetrics
          ThrottlingRateLimit: !Ref PublicRequestsPerSecond
          ThrottlingBurstLimit: !Ref PublicRequestsPerSecond
        HEAD /public/{board}:
          ThrottlingRateLimit: !Ref PublicRequestsPerSecond
          ThrottlingBurstLimit: !Ref PublicRequestsPerSecond
        GET /public/{path+}:
          ThrottlingRateLimit: 10
          ThrottlingBurstLimit: 20
        GET /:
          ThrottlingRateLimit: 10
          ThrottlingBurstLimit: 20
        GET /embed.js:
          ThrottlingRateLimit: !Ref PublicRequestsPerSecond
          ThrottlingBurstLimit: !Ref PublicRequestsPerSecond
        GET /console:
          ThrottlingRateLimit: 20
          ThrottlingBurstLimit: 50
        GET /console/{path+}:
          ThrottlingRateLimit: 20
          ThrottlingBurstLimit: 50
        POST /console/{path+}:
          ThrottlingRateLimit: 20
          ThrottlingBurstLimit: 50
        HEAD /health:
          ThrottlingRateLimit: 10
          ThrottlingBurstLimit: 20
        GET /health:
          ThrottlingRateLimit: 10
          ThrottlingBurstLimit: 20
      # Not an environment variable: PublicDistribution depends on the API, and the API on the
      # functions. The stage is a separate resource, so it can depend on the distribution.
      StageVariables:
        PublicUrl: !If
          - HasPublicCache
          - !If [HasPublicDomain, !Sub "https://${PublicDomainName}", !Sub "https://${PublicDistribution.DomainName}"]
          - !If [HasDomain, !Sub "https://${DomainName}", none]
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        # Omits the query string and player id, because erasure does not apply to logs.
        Format: >-
          {"id": "$context.requestId", "time": "$context.requestTime",
          "route": "$context.routeKey", "path": "$context.path", "status": "$context.status",
          "ms": "$context.responseLatency", "role": "$context.authorizer.role",
          "error": "$context.error.message", "authorizer_error": "$context.authorizer.error",
          "function_error": "$context.integrationErrorMessage"}

  ApiDomain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations:
        - {CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}

  ApiDomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties:
      ApiId: !Ref Api
      DomainName: !Ref ApiDomain
      Stage: !Ref Api.Stage

  ReadKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: Rankboard API key with the read role
      GenerateSecretString: {PasswordLength: 40, ExcludePunctuation: true}

  WriteKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: Rankboard API key with the write role
      GenerateSecretString: {PasswordLength: 40, ExcludePunctuation: true}

  ModeratorKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: Rankboard API key with the moderator role
      GenerateSecretString: {PasswordLength: 40, ExcludePunctuation: true}

  AdminKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: Rankboard API key with the admin role
      GenerateSecretString: {PasswordLength: 40, ExcludePunctuation: true}

  # ---- CloudFront, for public pages only

  PublicDistribution:
    Type: AWS::CloudFront::Distribution
    Condition: HasPublicCache
    Properties:
      DistributionConfig:
        Enabled: true
        Comment: !Sub Public pages of Rankboard stack ${AWS::StackName}
        HttpVersion: http2and3
        Aliases: !If [HasPublicDomain, [!Ref PublicDomainName], !Ref AWS::NoValue]
        ViewerCertificate: !If
          - HasPublicDomain
          - AcmCertificateArn: !Ref PublicCertificateArn
            SslSupportMethod: sni-only
            MinimumProtocolVersion: TLSv1.2_2021
          - CloudFrontDefaultCertificate: true
        Origins:
          - Id: api
            DomainName: !Sub ${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
            CustomOriginConfig: {OriginProtocolPolicy: https-only, OriginSSLProtocols: [TLSv1.2]}
        # Without an origin request policy, the API receives only what is in the cache key.
        DefaultCacheBehavior:
          TargetOriginId: api
          ViewerProtocolPolicy: redirect-to-https
          AllowedMethods: [GET, HEAD]
          Compress: true
          CachePolicyId: !Ref PublicCachePolicy
          FunctionAssociations:
            - {EventType: viewer-request, FunctionARN: !GetAtt PublicPathFilter.FunctionARN}
        CustomErrorResponses: # By default, CloudFront caches these for 10 seconds.
          - {ErrorCode: 404, ErrorCachingMinTTL: 0}
          - {ErrorCode: 500, ErrorCachingMinTTL: 0}
          - {ErrorCode: 502, ErrorCachingMinTTL: 0}
          - {ErrorCode: 503, ErrorCachingMinTTL: 0}
          - {ErrorCode: 504, ErrorCachingMinTTL: 0}

  PublicCachePolicy:
    Type: AWS::CloudFront::CachePolicy
    Condition: HasPublicCache
    Properties:
      CachePolicyConfig:
        # CloudFront names are global, so they derive from the stack id.
        Name: !Sub ["rankboard-${Id}", {Id: !Select [2, !Split ["/", !Ref AWS::StackId]]}]
        MinTTL: 0 # Any other value would override `private` on a viewer's page.
        DefaultTTL: 0
        MaxTTL: !Ref PublicCacheSeconds
        ParametersInCacheKeyAndForwardedToOrigin:
          EnableAcceptEncodingGzip: true
          EnableAcceptEncodingBrotli: true
          CookiesConfig: {CookieBehavior: none}
          HeadersConfig: {HeaderBehavior: none}
          QueryStringsConfig: # Tracking parameters would give each visitor a separate cache entry.
            QueryStringBehavior: whitelist
            QueryStrings: [after, ago, before, by, display, group, limit, live, name, offset, period, rank, theme, viewer]

  PublicPathFilter:
    Type: AWS::CloudFront::Function
    Condition: HasPublicCache
    Properties:
      Name: !Sub ["rankboard-${Id}", {Id: !Select [2, !Split ["/", !Ref AWS::StackId]]}]
      AutoPublish: true
      FunctionConfig: {Comment: Rejects every path except a public page, Runtime: cloudfront-js-2.0}
      FunctionCode: |
        function handler(event) {
          if (/^\/(public\/[\w-]+\/?|embed\.js)?$/.test(event.request.uri)) return event.request;
          return {statusCode: 404, statusDescription: "Not Found"};
        }

  # ---- Functions

  SharedLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: arm64 # Required by SAM. The Makefile builds for both architectures.
    Properties:
      LayerName: !Sub ${AWS::StackName}-shared
      ContentUri: layers/shared
      CompatibleRuntimes: [python3.14]
      CompatibleArchitectures: [arm64, x86_64]
      RetentionPolicy: Delete

  # Never in a VPC, because it calls Secrets Manager and the OIDC issuer.
  AuthorizerFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: layers/shared}
    Properties:
      CodeUri: functions/authorizer
      Handler: authorizer.handler
      Environment:
        Variables:
          RANKBOARD_READ_KEY_SECRET: !Ref ReadKey
          RANKBOARD_WRITE_KEY_SECRET: !Ref WriteKey
          RANKBOARD_MODERATOR_KEY_SECRET: !Ref ModeratorKey
          RANKBOARD_ADMIN_KEY_SECRET: !Ref AdminKey
          RANKBOARD_TOKEN_ISSUER: !Ref PlayerTokenIssuer
          RANKBOARD_TOKEN_AUDIENCE: !Ref PlayerTokenAudience
      Policies:
        - Statement:
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: [!Ref ReadKey, !Ref WriteKey, !Ref ModeratorKey, !Ref AdminKey]

  SubmitFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/submit
      Handler: submit.handler
      Environment:
        Variables:
          RANKBOARD_PLAYER_SUBMISSIONS_PER_MINUTE: !Ref PlayerSubmissionsPerMinute
      VpcConfig:
        SecurityGroupIds: !If [UsesMemoryDb, [!Ref FunctionSecurityGroup], !If [HasSubnetIds, !Split [",", !Ref SecurityGroupIds], []]]
        SubnetIds: !If [UsesMemoryDb, [!Ref SubnetA, !Ref SubnetB], !If [HasSubnetIds, !Split [",", !Ref SubnetIds], []]]
      Policies: [!Ref StoreAccess]
      Events:
        KeepAlive: # Lambda deactivates a VPC function after 14 idle days.
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"action": "keep-alive"}', State: !If [UsesVpc, ENABLED, DISABLED]}
        Submit:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: "/boards/{board}/scores"}
        SubmitBatch:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: "/boards/{board}/scores/batch"}
        SubmitAcrossBoards:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: /scores}
        SetGroups:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: PUT, Path: "/boards/{board}/members"}

  TopFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/top
      Handler: top.handler
      VpcConfig:
        SecurityGroupIds: !If [UsesMemoryDb, [!Ref FunctionSecurityGroup], !If [HasSubnetIds, !Split [",", !Ref SecurityGroupIds], []]]
        SubnetIds: !If [UsesMemoryDb, [!Ref SubnetA, !Ref SubnetB], !If [HasSubnetIds, !Split [",", !Ref SubnetIds], []]]
      Policies: [!Ref StoreAccess]
      Events:
        KeepAlive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"action": "keep-alive"}', State: !If [UsesVpc, ENABLED, DISABLED]}
        Top:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/top"}
        Columns:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/columns"}
        SearchNames:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/players"}
        Distribution:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/distribution"}

  RankFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/rank
      Handler: rank.handler
      VpcConfig:
        SecurityGroupIds: !If [UsesMemoryDb, [!Ref FunctionSecurityGroup], !If [HasSubnetIds, !Split [",", !Ref SecurityGroupIds], []]]
        SubnetIds: !If [UsesMemoryDb, [!Ref SubnetA, !Ref SubnetB], !If [HasSubnetIds, !Split [",", !Ref SubnetIds], []]]
      Policies: [!Ref StoreAccess]
      Events:
        KeepAlive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"action": "keep-alive"}', State: !If [UsesVpc, ENABLED, DISABLED]}
        Rank:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/rank"}
        Friends:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: "/boards/{board}/rank"}
        RankAcrossBoards:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: /ranks}

  AroundFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/around
      Handler: around.handler
      VpcConfig:
        SecurityGroupIds: !If [UsesMemoryDb, [!Ref FunctionSecurityGroup], !If [HasSubnetIds, !Split [",", !Ref SecurityGroupIds], []]]
        SubnetIds: !If [UsesMemoryDb, [!Ref SubnetA, !Ref SubnetB], !If [HasSubnetIds, !Split [",", !Ref SubnetIds], []]]
      Policies: [!Ref StoreAccess]
      Events:
        KeepAlive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"action": "keep-alive"}', State: !If [UsesVpc, ENABLED, DISABLED]}
        Around:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/around"}

  PageFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: layers/shared}
    Properties:
      CodeUri: functions/page
      Handler: page.handler
      Environment:
        Variables:
          RANKBOARD_PUBLIC_CACHE_SECONDS: !Ref PublicCacheSeconds
      VpcConfig:
        SecurityGroupIds: !If [UsesMemoryDb, [!Ref FunctionSecurityGroup], !If [HasSubnetIds, !Split [",", !Ref SecurityGroupIds], []]]
        SubnetIds: !If [UsesMemoryDb, [!Ref SubnetA, !Ref SubnetB], !If [HasSubnetIds, !Split [",", !Ref SubnetIds], []]]
      Policies: [!Ref StoreAccess]
      Events:
        KeepAlive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"action": "keep-alive"}', State: !If [UsesVpc, ENABLED, DISABLED]}
        Table:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/table"}
        ViewerTokens:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: "/boards/{board}/viewer-tokens"}
        PublicPage:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/public/{board}", Auth: {Authorizer: NONE}}
        PublicPath:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/public/{path+}", Auth: {Authorizer: NONE}}
        HomePage:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /, Auth: {Authorizer: NONE}}
        EmbedScript:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /embed.js, Auth: {Authorizer: NONE}}
        PublicPageHead:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: HEAD, Path: "/public/{board}", Auth: {Authorizer: NONE}}

  AdminFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/admin
      Handler: admin.handler
      Timeout: 29
      EphemeralStorage: {Size: 2048} # A restore spools each archive through /tmp.
      Environment:
        Variables:
          RANKBOARD_BUCKET: !Ref Bucket
      VpcConfig:
        SecurityGroupIds: !If [UsesMemoryDb, [!Ref FunctionSecurityGroup], !If [HasSubnetIds, !Split [",", !Ref SecurityGroupIds], []]]
        SubnetIds: !If [UsesMemoryDb, [!Ref SubnetA, !Ref SubnetB], !If [HasSubnetIds, !Split [",", !Ref SubnetIds], []]]
      Policies:
        - !Ref StoreAccess
        - !Ref RecordAccess
        - Statement:
            - Effect: Allow # A presigned URL has its signer's permissions.
              Action: s3:PutObject
              Resource: !Sub ${Bucket.Arn}/uploads/*
            - Effect: Allow
              Action: s3:PutObject
              Resource: [!Sub "${Bucket.Arn}/restores/*", !Sub "${Bucket.Arn}/webhooks/*"]
            - Effect: Allow
              Action: [s3:GetObject, s3:DeleteObjectVersion]
              Resource: !Sub ${Bucket.Arn}/restores/uploads/*
            - Effect: Allow
              Action: s3:ListBucketVersions
              Resource: !GetAtt Bucket.Arn
              Condition:
                StringEquals: {s3:prefix: restores/uploads/}
      Events:
        KeepAlive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"action": "keep-alive"}', State: !If [UsesVpc, ENABLED, DISABLED]}
        ListTemplates:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /templates}
        PutTemplate:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: PUT, Path: "/templates/{template}"}
        PatchTemplate:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: PATCH, Path: "/templates/{template}"}
        GetTemplate:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/templates/{template}"}
        DeleteTemplate:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/templates/{template}"}
        ListBoards:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /boards}
        PutBoard:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: PUT, Path: "/boards/{board}"}
        PatchBoard:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: PATCH, Path: "/boards/{board}"}
        GetBoard:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}"}
        DeleteBoard:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/boards/{board}"}
        GetBoardStatus:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/status"}
        ListPeriods:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/periods"}
        Reset:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: "/boards/{board}/reset"}
        FinalizePeriod:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: "/boards/{board}/periods/{period}/finalize"}
        CorrectPeriod:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: "/boards/{board}/periods/{period}/corrections"}
        ListEditions:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/periods/{period}/editions"}
        ExportPeriod:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/export"}
        CreateImport:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: "/boards/{board}/imports"}
        GetImport:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/imports/{id}"}
        CancelImport:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/boards/{board}/imports/{id}"}
        SetScore:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: PUT, Path: "/boards/{board}/scores"}
        ListHistory:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/history"}
        VoidSubmission:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/boards/{board}/history/{sequence}"}
        Remove:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/boards/{board}/scores"}
        Ban:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: PUT, Path: "/boards/{board}/bans"}
        LiftBan:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/boards/{board}/bans"}
        ListBoardBans:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/boards/{board}/bans"}
        BanFromGame:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: PUT, Path: /bans}
        UnbanFromGame:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: DELETE, Path: /bans}
        ListGameBans:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /bans}
        RenamePlayer:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: PATCH, Path: /players}
        GetPlayer:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /players}
        ErasePlayer:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: DELETE, Path: /players}
        ListAuditEvents:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /audit}
        ListWebhooks:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /webhooks}
        PutWebhook:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: PUT, Path: "/webhooks/{id}"}
        GetWebhook:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/webhooks/{id}"}
        DeleteWebhook:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/webhooks/{id}"}
        ListDeliveries:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/webhooks/{id}/deliveries"}
        TestWebhook:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: "/webhooks/{id}/test"}
        ReadBackup:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /backup}
        RestoreBackup:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: /restore}
        Health:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /health, Auth: {Authorizer: NONE}}
        HealthHead:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: HEAD, Path: /health, Auth: {Authorizer: NONE}}

  ConsoleFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: layers/shared}
    Properties:
      CodeUri: functions/console
      Handler: console.handler
      Timeout: 29
      Role: !GetAtt AdminFunctionRole.Arn # It calls the same services.
      Environment:
        Variables:
          RANKBOARD_BUCKET: !Ref Bucket
      VpcConfig:
        SecurityGroupIds: !If [UsesMemoryDb, [!Ref FunctionSecurityGroup], !If [HasSubnetIds, !Split [",", !Ref SecurityGroupIds], []]]
        SubnetIds: !If [UsesMemoryDb, [!Ref SubnetA, !Ref SubnetB], !If [HasSubnetIds, !Split [",", !Ref SubnetIds], []]]
      Events:
        KeepAlive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"action": "keep-alive"}', State: !If [UsesVpc, ENABLED, DISABLED]}
        Home:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: /console, Auth: {Authorizer: ConsoleSession}}
        Pages:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: GET, Path: "/console/{path+}", Auth: {Authorizer: ConsoleSession}}
        Forms:
          Type: HttpApi
          Properties: {ApiId: !Ref Api, Method: POST, Path: "/console/{path+}", Auth: {Authorizer: ConsoleSession}}

  NightlyResetFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/nightly-reset
      Handler: nightly_reset.handler
      MemorySize: 1769 # Equivalent to one vCPU.
      Timeout: 840
      EphemeralStorage: {Size: 10240} # Archives are spooled through /tmp.
      Environment:
        Variables:
          RANKBOARD_BUCKET: !Ref Bucket
      VpcConfig:
        SecurityGroupIds: !If [UsesMemoryDb, [!Ref FunctionSecurityGroup], !If [HasSubnetIds, !Split [",", !Ref SecurityGroupIds], []]]
        SubnetIds: !If [UsesMemoryDb, [!Ref SubnetA, !Ref SubnetB], !If [HasSubnetIds, !Split [",", !Ref SubnetIds], []]]
      Policies:
        - !Ref StoreAccess
        - !Ref RecordAccess
        - Statement:
            - Effect: Allow
              Action: s3:ListBucketVersions
              Resource: !GetAtt Bucket.Arn
            - Effect: Allow
              Action: s3:DeleteObjectVersion
              Resource:
                - !Sub ${Bucket.Arn}/archives/*
                - !Sub ${Bucket.Arn}/checkpoints/*
                - !Sub ${Bucket.Arn}/deliveries/*
                - !Sub ${Bucket.Arn}/maintenance/*
                - !Sub ${Bucket.Arn}/uploads/*
                - !Sub ${Bucket.Arn}/watermarks/*
      EventInvokeConfig:
        MaximumRetryAttempts: 0 # The next scheduled run resumes the work.
        MaximumEventAgeInSeconds: 900
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt FailedEvents.Arn}
      Events:
        Schedule:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-nightly-reset
            # Every time zone's midnight is on a quarter hour, and the default grace is 5 minutes.
            ScheduleExpression: cron(6,21,36,51 * * * ? *)
            Input: "{}"
            RetryPolicy: {MaximumEventAgeInSeconds: 900, MaximumRetryAttempts: 5}
            DeadLetterConfig: {Arn: !GetAtt FailedEvents.Arn}

  RebuildFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: layers/shared}
    Properties:
      CodeUri: functions/rebuild
      Handler: rebuild.handler
      EphemeralStorage: {Size: 4096} # For rows that are spooled until their notation is known.
      MemorySize: 1769
      Timeout: 900
      Environment:
        Variables:
          RANKBOARD_BUCKET: !Ref Bucket
      VpcConfig:
        SecurityGroupIds: !If [UsesMemoryDb, [!Ref FunctionSecurityGroup], !If [HasSubnetIds, !Split [",", !Ref SecurityGroupIds], []]]
        SubnetIds: !If [UsesMemoryDb, [!Ref SubnetA, !Ref SubnetB], !If [HasSubnetIds, !Split [",", !Ref SubnetIds], []]]
      Policies:
        - !Ref StoreAccess
        - Statement:
            - Effect: Allow
              Action: [s3:GetObjectVersion, s3:DeleteObjectVersion]
              Resource: !Sub ${Bucket.Arn}/uploads/*
            - Effect: Allow
              Action: s3:PutObject
              Resource: !Sub ${Bucket.Arn}/deliveries/*
      EventInvokeConfig:
        MaximumRetryAttempts: 2
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt FailedEvents.Arn}
      Events:
        KeepAlive:
          Type: Schedule
          Properties: {Schedule: rate(1 day), Input: '{"action": "keep-alive"}', State: !If [UsesVpc, ENABLED, DISABLED]}
        Upload:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.s3]
              detail-type: [Object Created]
              detail:
                bucket: {name: [!Ref Bucket]}
                object: {key: [{prefix: uploads/}]}
            DeadLetterConfig: {Arn: !GetAtt FailedEvents.Arn}

  # Never in a VPC, because it calls webhook receivers. It reaches Redis only through the relay.
  WebhookSenderFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: layers/shared}
    Properties:
      CodeUri: functions/webhook-sender
      Handler: webhook_sender.handler
      MemorySize: 512
      Timeout: 120 # A run starts attempts for 60 seconds, and then waits for them.
      Environment:
        Variables:
          RANKBOARD_WEBHOOK_RELAY_FUNCTION: !Ref WebhookRelayFunction
      Policies:
        - Statement:
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource: !GetAtt WebhookRelayFunction.Arn
      EventInvokeConfig:
        MaximumRetryAttempts: 0 # The next scheduled run resumes the work.
        MaximumEventAgeInSeconds: 60
      Events:
        Schedule:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-webhooks
            ScheduleExpression: cron(* * * * ? *)
            Input: "{}"
            RetryPolicy: {MaximumEventAgeInSeconds: 60, MaximumRetryAttempts: 0}

  WebhookRelayFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, ContextPath: layers/shared}
    Properties:
      CodeUri: functions/webhook-relay
      Handler: webhook_relay.handler
      Timeout: 30
      VpcConfig:
        SecurityGroupIds: !If [UsesMemoryDb, [!Ref FunctionSecurityGroup], !If [HasSubnetIds, !Split [",", !Ref SecurityGroupIds], []]]
        SubnetIds: !If [UsesMemoryDb, [!Ref SubnetA, !Ref SubnetB], !If [HasSubnetIds, !Split [",", !Ref SubnetIds], []]]
      Policies: [!Ref StoreAccess]

  StoreAccess:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Sign in to Rankboard's store
      PolicyDocument:
        Version: "2012-10-17"
        Statement: !If
          - UsesMemoryDb
          - - Effect: Allow
              Action: memorydb:Connect
              Resource: [!GetAtt Store.ARN, !GetAtt StoreUser.Arn]
          - !If
            - UsesServerlessCache
            - - Effect: Allow
                Action: elasticache:Connect
                Resource: [!GetAtt Cache.ARN, !GetAtt CacheUser.Arn]
            - - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref RedisUrlSecretArn
              - Effect: Allow # For a secret that has a customer-managed key.
                Action: kms:Decrypt
                Resource: !Sub arn:${AWS::Partition}:kms:*:*:key/*
                Condition:
                  StringEquals: {kms:EncryptionContext:SecretARN: !Ref RedisUrlSecretArn}
                  StringLike: {kms:ViaService: secretsmanager.*}

  RecordAccess:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      # Changing a managed policy's description replaces the policy.
      Description: Read and write Rankboard's definitions, archives, announcements and erasures
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Bucket.Arn
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject]
            Resource:
              - !Sub ${Bucket.Arn}/definitions/*
              - !Sub ${Bucket.Arn}/archives/*
              - !Sub ${Bucket.Arn}/checkpoints/*
              - !Sub ${Bucket.Arn}/deliveries/*
              - !Sub ${Bucket.Arn}/erasures/*
              - !Sub ${Bucket.Arn}/maintenance/*
              - !Sub ${Bucket.Arn}/operations/*
              - !Sub ${Bucket.Arn}/templates/*
              - !Sub ${Bucket.Arn}/watermarks/*
          - Effect: Allow
            Action: s3:PutObject
            Resource:
              - !Sub ${Bucket.Arn}/closed/*
              - !Sub ${Bucket.Arn}/corrected/*
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub ${Bucket.Arn}/webhooks/*
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObjectVersion]
            Resource:
              - !Sub ${Bucket.Arn}/audit/*
              - !Sub ${Bucket.Arn}/moderation/*
          - Effect: Allow
            Action: s3:ListBucketVersions
            Resource: !GetAtt Bucket.Arn
            Condition:
              StringLike: {s3:prefix: [audit/*, moderation/*]}

  FailedEvents:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  FailedEventsPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref FailedEvents]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt FailedEvents.Arn
            Condition:
              ArnEquals: {aws:SourceArn: !GetAtt RebuildFunctionUpload.Arn}

  # ---- S3

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      VersioningConfiguration: {Status: Enabled}
      NotificationConfiguration:
        EventBridgeConfiguration: {EventBridgeEnabled: true}
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      # For the console's uploads. Their signature authorizes them, and naming the API's origin
      # would be a circular reference.
      CorsConfiguration:
        CorsRules: [{AllowedMethods: [PUT], AllowedOrigins: ["*"]}]
      LifecycleConfiguration:
        Rules:
          - Id: uploads-left-behind
            Status: Enabled
            Prefix: uploads/
            ExpirationInDays: 2
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
          - Id: restore-uploads
            Status: Enabled
            Prefix: restores/uploads/
            ExpirationInDays: 2
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
          - Id: unfinished-writes
            Status: Enabled
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  # ---- MemoryDB. The cluster and its dependencies are retained when the stack is deleted, and
  # when StoreType changes.

  Store:
    Type: AWS::MemoryDB::Cluster
    Condition: UsesMemoryDb
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      ClusterName: !Sub ${StoreSubnets}-${StoreGeneration}
      Description: !Sub Rankboard stack ${AWS::StackName}
      Engine: valkey
      EngineVersion: "7.3"
      NodeType: !Ref StoreNodeType
      NumShards: !Ref StoreShards
      NumReplicasPerShard: !Ref StoreReplicas
      TLSEnabled: true
      ACLName: !Ref StoreAcl
      ParameterGroupName: !Ref StoreSettings
      SubnetGroupName: !Ref StoreSubnets
      SecurityGroupIds: [!Ref StoreSecurityGroup]
      SnapshotRetentionLimit: 7
      SnapshotName: !If [HasSnapshot, !Ref StoreSnapshot, !Ref AWS::NoValue]

  StoreSubnets:
    Type: AWS::MemoryDB::SubnetGroup
    Condition: UsesMemoryDb
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      # MemoryDB requires short lowercase names, and its other resources reuse this one. It derives
      # from the stack id, so a recreated stack does not conflict with the retained cluster.
      SubnetGroupName: !Sub
        - rankboard-${Id}
        - Id: !Select [0, !Split ["-", !Select [2, !Split ["/", !Ref AWS::StackId]]]]
      SubnetIds: [!Ref SubnetA, !Ref SubnetB]

  StoreSettings:
    Type: AWS::MemoryDB::ParameterGroup
    Condition: UsesMemoryDb
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      ParameterGroupName: !Ref StoreSubnets
      Description: A full store refuses writes and evicts nothing
      Family: memorydb_valkey7
      Parameters:
        maxmemory-policy: noeviction

  StoreUser:
    Type: AWS::MemoryDB::User
    Condition: UsesMemoryDb
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserName: !Ref StoreSubnets
      AuthenticationMode: {Type: iam}
      AccessString: on ~* +@all -@dangerous +info

  StoreAcl:
    Type: AWS::MemoryDB::ACL
    Condition: UsesMemoryDb
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      ACLName: !Ref StoreSubnets
      UserNames: [!Ref StoreUser]

  # ---- ElastiCache Serverless, with a public endpoint that requires TLS and IAM authentication

  # It has no CacheUsageLimits, because at a storage limit it evicts idempotency records.
  Cache:
    Type: AWS::ElastiCache::ServerlessCache
    Condition: UsesServerlessCache
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      ServerlessCacheName: !Ref CacheUser
      Description: !Sub Rankboard stack ${AWS::StackName}
      Engine: valkey
      MajorEngineVersion: "9"
      ConnectionType: public
      UserGroupId: !Ref CacheUserGroup
      SnapshotRetentionLimit: 7
      SnapshotArnsToRestore: !If
        - HasSnapshot
        - - !Sub arn:${AWS::Partition}:elasticache:${AWS::Region}:${AWS::AccountId}:serverlesscachesnapshot:${StoreSnapshot}
        - !Ref AWS::NoValue

  CacheUser:
    Type: AWS::ElastiCache::User
    Condition: UsesServerlessCache
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      # IAM authentication requires the id and the name to be equal. The cache and group reuse it.
      UserId: !Sub
        - rankboard-${Id}-${StoreGeneration}
        - Id: !Select [0, !Split ["-", !Select [2, !Split ["/", !Ref AWS::StackId]]]]
      UserName: !Sub
        - rankboard-${Id}-${StoreGeneration}
        - Id: !Select [0, !Split ["-", !Select [2, !Split ["/", !Ref AWS::StackId]]]]
      Engine: valkey
      AuthenticationMode: {Type: iam}
      AccessString: on ~* +@all -@dangerous +info

  CacheUserGroup:
    Type: AWS::ElastiCache::UserGroup
    Condition: UsesServerlessCache
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserGroupId: !Ref CacheUser
      Engine: valkey
      UserIds: [!Ref CacheUser]

  # ---- MemoryDB's network. The only egress is the S3 endpoint, limited to the stack's bucket.

  Vpc:
    Type: AWS::EC2::VPC
    Condition: UsesMemoryDb
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      CidrBlock: 10.87.0.0/20
      EnableDnsSupport: true
      EnableDnsHostnames: true
      Tags: [{Key: Name, Value: !Ref AWS::StackName}]

  SubnetA:
    Type: AWS::EC2::Subnet
    Condition: UsesMemoryDb
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.87.0.0/22
      AvailabilityZone: !If [PicksZonesById, !Ref AWS::NoValue, !Select [0, !GetAZs ""]]
      AvailabilityZoneId: !If
        - PicksZonesById
        - !If [HasZoneIds, !Select [0, !Split [",", !Ref ZoneIds]], use1-az2]
        - !Ref AWS::NoValue

  SubnetB:
    Type: AWS::EC2::Subnet
    Condition: UsesMemoryDb
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.87.4.0/22
      AvailabilityZone: !If [PicksZonesById, !Ref AWS::NoValue, !Select [1, !GetAZs ""]]
      AvailabilityZoneId: !If
        - PicksZonesById
        # The comma keeps the index in range when ZoneIds is empty.
        - !If [HasZoneIds, !Select [1, !Split [",", !Sub "${ZoneIds},"]], use1-az4]
        - !Ref AWS::NoValue

  RouteTable:
    Type: AWS::EC2::RouteTable
    Condition: UsesMemoryDb
    Properties:
      VpcId: !Ref Vpc

  SubnetARoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: UsesMemoryDb
    Properties: {SubnetId: !Ref SubnetA, RouteTableId: !Ref RouteTable}

  SubnetBRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: UsesMemoryDb
    Properties: {SubnetId: !Ref SubnetB, RouteTableId: !Ref RouteTable}

  S3Endpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: UsesMemoryDb
    Properties:
      VpcId: !Ref Vpc
      VpcEndpointType: Gateway
      ServiceName: !Sub com.amazonaws.${AWS::Region}.s3
      RouteTableIds: [!Ref RouteTable]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]

  FunctionSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: UsesMemoryDb
    Properties:
      GroupDescription: Rankboard functions
      VpcId: !Ref Vpc
      SecurityGroupEgress:
        - Description: The store
          IpProtocol: tcp
          FromPort: 6379
          ToPort: 6379
          DestinationSecurityGroupId: !Ref StoreSecurityGroup
        - Description: S3, the only route out
          IpProtocol: tcp
          FromPort: 443
          ToPort: 443
          CidrIp: 0.0.0.0/0

  StoreSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: UsesMemoryDb
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GroupDescription: Rankboard store
      VpcId: !Ref Vpc

  # A separate resource, so that stack deletion removes the reference to FunctionSecurityGroup.
  StoreIngress:
    Type: AWS::EC2::SecurityGroupIngress
    Condition: UsesMemoryDb
    Properties:
      Description: The functions
      GroupId: !Ref StoreSecurityGroup
      IpProtocol: tcp
      FromPort: 6379
      ToPort: 6379
      SourceSecurityGroupId: !Ref FunctionSecurityGroup

  # ---- Logs, alarms and dashboard

  FunctionLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  AccessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      # Names with this prefix share one entry in the account's size-limited log delivery policy.
      LogGroupName: !Sub /aws/vendedlogs/${AWS::StackName}/api
      RetentionInDays: !Ref LogRetentionDays

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  ServerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Over 1% of requests have failed with a 5xx for 3 minutes.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Average
      Period: 60
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.01
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  StoreUnavailableAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Redis has been unavailable, full or configured to evict for 2 minutes.
      Namespace: Rankboard
      MetricName: StoreUnavailable
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ObjectStoreUnavailableAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Requests to S3 have failed for 2 minutes.
      Namespace: Rankboard
      MetricName: ObjectStoreUnavailable
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DataLossAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Redis was found empty or rolled back. Recent scores may be missing.
      Namespace: Rankboard
      MetricName: DataLossDetected
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  IncompletePeriodsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A closed period is incomplete, and is not announced until you finalize it.
      Namespace: Rankboard
      MetricName: IncompletePeriods
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore # A late or failed run must not clear the alarm.
      AlarmActions: [!Ref AlarmTopic]

  StoreMemoryAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: UsesMemoryDb
    Properties:
      AlarmDescription: A MemoryDB node's memory usage exceeds 80%. At 100% it rejects submissions.
      Namespace: AWS/MemoryDB
      MetricName: DatabaseMemoryUsagePercentage
      Dimensions: [{Name: ClusterName, Value: !Ref Store}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 80
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  StoreCpuAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: UsesMemoryDb
    Properties:
      AlarmDescription: A MemoryDB node's engine CPU usage has exceeded 80% for 15 minutes.
      Namespace: AWS/MemoryDB
      MetricName: EngineCPUUtilization
      Dimensions: [{Name: ClusterName, Value: !Ref Store}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 80
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  CacheStorageAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: UsesServerlessCache
    Properties:
      AlarmDescription: The cache stores over 24 GiB. A board must fit in one hash slot, which has 32 GiB.
      Namespace: AWS/ElastiCache
      MetricName: BytesUsedForCache
      Dimensions: [{Name: clusterId, Value: !Ref Cache}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 25769803776 # No metric has a slot's size, but the total is its upper bound.
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  CacheEvictionsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: UsesServerlessCache
    Properties:
      AlarmDescription: The cache has evicted keys that have a TTL, so a retry may be applied twice.
      Namespace: AWS/ElastiCache
      MetricName: Evictions
      Dimensions: [{Name: clusterId, Value: !Ref Cache}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  CacheThrottlingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: UsesServerlessCache
    Properties:
      AlarmDescription: The cache has throttled commands for 3 minutes.
      Namespace: AWS/ElastiCache
      MetricName: ThrottledCmds
      Dimensions: [{Name: clusterId, Value: !Ref Cache}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ExternalStoreMemoryAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: UsesExternalStore
    Properties:
      AlarmDescription: A Redis shard uses over 80% of its maxmemory. At 100% it rejects submissions.
      Namespace: Rankboard
      MetricName: StoreMemoryPercent
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 80
      TreatMissingData: ignore # A late or failed run must not clear the alarm.
      AlarmActions: [!Ref AlarmTopic]

  NightlyResetFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: nightly-reset has failed on two consecutive runs, so archiving is delayed.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref NightlyResetFunction}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  NightlyResetSilentAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: nightly-reset has not run for an hour.
      Namespace: AWS/Lambda
      MetricName: Invocations
      Dimensions: [{Name: FunctionName, Value: !Ref NightlyResetFunction}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 4
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]

  WebhookEventsLostAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A webhook's queue overflowed, or a delivery failed for 24 hours.
      Namespace: Rankboard
      MetricName: WebhookEventsLost
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  WebhookSenderFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The webhook sender has failed for 10 minutes, so events are delayed.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref WebhookSenderFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FailedEventsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A scheduled run or an import exhausted its retries. Its event is in the FailedEvents queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt FailedEvents.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: !Sub
        - |
          {"widgets": [
            {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
              "${ServerErrorsAlarm.Arn}", "${StoreUnavailableAlarm.Arn}", ${StoreAlarms},
              "${ObjectStoreUnavailableAlarm.Arn}", "${NightlyResetFailingAlarm.Arn}",
              "${NightlyResetSilentAlarm.Arn}", "${FailedEventsAlarm.Arn}", "${DataLossAlarm.Arn}",
              "${WebhookEventsLostAlarm.Arn}", "${WebhookSenderFailingAlarm.Arn}",
              "${IncompletePeriodsAlarm.Arn}"]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"region": "${AWS::Region}",
              "title": "Requests", "stat": "Sum", "period": 60, "metrics": [
              ["AWS/ApiGateway", "Count", "ApiId", "${Api}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"region": "${AWS::Region}",
              "title": "Latency, p99", "stat": "p99", "period": 60, "metrics": [
              ["AWS/ApiGateway", "Latency", "ApiId", "${Api}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"region": "${AWS::Region}",
              "title": "Failed requests", "stat": "Sum", "period": 60, "metrics": [
              ["AWS/ApiGateway", "4xx", "ApiId", "${Api}"],
              ["AWS/ApiGateway", "5xx", "ApiId", "${Api}"],
              ["Rankboard", "StoreUnavailable", "service", "${AWS::StackName}"],
              ["Rankboard", "ObjectStoreUnavailable", "service", "${AWS::StackName}"],
              ["Rankboard", "RestoreInProgress", "service", "${AWS::StackName}"],
              ["Rankboard", "ConcurrentUpdates", "service", "${AWS::StackName}"]]}},
            ${StoreWidgets},
            {"type": "metric", "width": 8, "height": 6, "properties": {"region": "${AWS::Region}",
              "title": "Background work", "stat": "Sum", "period": 900, "metrics": [
              ["Rankboard", "PeriodsArchived", "service", "${AWS::StackName}"],
              ["Rankboard", "BoardsFailed", "service", "${AWS::StackName}"],
              ["Rankboard", "ImportsDone", "service", "${AWS::StackName}"],
              ["Rankboard", "ImportsFailed", "service", "${AWS::StackName}"],
              ["Rankboard", "WebhookEventsLost", "service", "${AWS::StackName}"],
              ["Rankboard", "StagedRowsLost", "service", "${AWS::StackName}"],
              ["Rankboard", "PlayersErased", "service", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {"region": "${AWS::Region}",
              "title": "Data loss", "stat": "Maximum", "period": 900, "metrics": [
              ["Rankboard", "DataLossDetected", "service", "${AWS::StackName}"],
              ["Rankboard", "IncompletePeriods", "service", "${AWS::StackName}"]]}},
            {"type": "log", "width": 16, "height": 6, "properties": {"region": "${AWS::Region}",
              "title": "Requests and latency by route",
              "query": "SOURCE '${AccessLogs}' | stats count(*) as requests, pct(ms, 99) as p99_ms by route | sort requests desc"}},
            {"type": "log", "width": 24, "height": 6, "properties": {"region": "${AWS::Region}",
              "title": "Latest errors",
              "query": "SOURCE '${FunctionLogs}' | filter level = 'ERROR' or ispresent(errorType) | fields @timestamp, @logStream, @message | sort @timestamp desc | limit 20"}}
          ]}
        - StoreAlarms: !If
            - UsesMemoryDb
            - !Sub '"${StoreMemoryAlarm.Arn}", "${StoreCpuAlarm.Arn}"'
            - !If
              - UsesServerlessCache
              - !Sub '"${CacheStorageAlarm.Arn}", "${CacheEvictionsAlarm.Arn}", "${CacheThrottlingAlarm.Arn}"'
              - !Sub '"${ExternalStoreMemoryAlarm.Arn}"'
          StoreWidgets: !If
            - UsesMemoryDb
            - !Sub |
              {"type": "metric", "width": 8, "height": 6, "properties": {"region": "${AWS::Region}",
                "title": "Store load", "stat": "Maximum", "period": 60, "metrics": [
                ["AWS/MemoryDB", "DatabaseMemoryUsagePercentage", "ClusterName", "${Store}"],
                ["AWS/MemoryDB", "EngineCPUUtilization", "ClusterName", "${Store}"]]}},
              {"type": "metric", "width": 8, "height": 6, "properties": {"region": "${AWS::Region}",
                "title": "Store connections", "stat": "Maximum", "period": 60, "metrics": [
                ["AWS/MemoryDB", "CurrConnections", "ClusterName", "${Store}"],
                ["AWS/MemoryDB", "NewConnections", "ClusterName", "${Store}"]]}}
            - !If
              - UsesServerlessCache
              - !Sub |
                {"type": "metric", "width": 8, "height": 6, "properties": {"region": "${AWS::Region}",
                  "title": "Store size", "stat": "Maximum", "period": 60, "metrics": [
                  ["AWS/ElastiCache", "BytesUsedForCache", "clusterId", "${Cache}"],
                  ["AWS/ElastiCache", "CurrConnections", "clusterId", "${Cache}", {"yAxis": "right"}]]}},
                {"type": "metric", "width": 8, "height": 6, "properties": {"region": "${AWS::Region}",
                  "title": "Store load", "stat": "Sum", "period": 60, "metrics": [
                  ["AWS/ElastiCache", "ElastiCacheProcessingUnits", "clusterId", "${Cache}"],
                  ["AWS/ElastiCache", "ThrottledCmds", "clusterId", "${Cache}", {"yAxis": "right"}],
                  ["AWS/ElastiCache", "Evictions", "clusterId", "${Cache}", {"yAxis": "right"}]]}}
              - !Sub |
                {"type": "metric", "width": 8, "height": 6, "properties": {"region": "${AWS::Region}",
                  "title": "Store memory, percent", "stat": "Maximum", "period": 900, "metrics": [
                  ["Rankboard", "StoreMemoryPercent", "service", "${AWS::StackName}"]]}}

Outputs:
  ApiUrl:
    Description: The API's base URL
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  DomainUrl:
    Condition: HasDomain
    Description: The API's base URL on DomainName
    Value: !Sub https://${DomainName}
  DomainTarget:
    Condition: HasDomain
    Description: The target of the CNAME or alias record for DomainName
    Value: !GetAtt ApiDomain.RegionalDomainName
  PublicUrl:
    Description: The base URL of public pages, which are at /public/BOARD
    Value: !If
      - HasPublicCache
      - !If [HasPublicDomain, !Sub "https://${PublicDomainName}", !Sub "https://${PublicDistribution.DomainName}"]
      - !If [HasDomain, !Sub "https://${DomainName}", !Sub "https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}"]
  PublicDomainTarget:
    Condition: HasPublicDomain
    Description: The target of the CNAME or alias record for PublicDomainName
    Value: !GetAtt PublicDistribution.DomainName
  ReadKeyCommand:
    Description: A command that prints the read key
    Value: !Sub >-
      aws secretsmanager get-secret-value --region ${AWS::Region} --secret-id ${ReadKey}
      --query SecretString --output text
  WriteKeyCommand:
    Description: A command that prints the write key
    Value: !Sub >-
      aws secretsmanager get-secret-value --region ${AWS::Region} --secret-id ${WriteKey}
      --query SecretString --output text
  ModeratorKeyCommand:
    Description: A command that prints the moderator key
    Value: !Sub >-
      aws secretsmanager get-secret-value --region ${AWS::Region} --secret-id ${ModeratorKey}
      --query SecretString --output text
  AdminKeyCommand:
    Description: A command that prints the admin key
    Value: !Sub >-
      aws secretsmanager get-secret-value --region ${AWS::Region} --secret-id ${AdminKey}
      --query SecretString --output text
  BucketName:
    Description: The S3 bucket that stores definitions and archives, and sends announcements to EventBridge
    Value: !Ref Bucket
  StoreName:
    Condition: UsesManagedStore
    Description: The MemoryDB cluster or the ElastiCache cache
    Value: !If [UsesMemoryDb, !Ref Store, !Ref Cache]
  NightlyResetFunctionName:
    Description: The function to invoke to archive immediately, or to restore Redis from S3
    Value: !Ref NightlyResetFunction
  DashboardUrl:
    Description: The dashboard of traffic, latency, errors and Redis load
    Value: !Sub https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards:name=${Dashboard}
  AlarmTopicArn:
    Description: The SNS topic that alarms publish to
    Value: !Ref AlarmTopic
  FailedEventsUrl:
    Description: The queue of scheduled runs and imports that exhausted their retries
    Value: !Ref FailedEvents
