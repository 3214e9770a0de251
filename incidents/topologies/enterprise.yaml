# AlertStorm's large system: its tree of 27 nodes, and two that several services share.
version: 1
services:
  API_Gateway: {kind: gateway, calls: {Auth_Service: 0.5, Order_Service: 0.5, CDN_Edge: 0.5, GraphQL_Server: 0.5}}
  Auth_Service: {calls: [User_DB_Primary, User_Cache_Cluster, OAuth_Provider_External, Secrets_Vault]}
  Order_Service: {calls: [Inventory_Service, Payment_Gateway, Message_Queue]}
  CDN_Edge: {calls: [Static_Assets_S3]}
  GraphQL_Server: {calls: [Product_Catalog, Recommendation_Engine]}
  User_DB_Primary: {kind: database, calls: [EBS_Volume_A, RDS_Proxy]}
  User_Cache_Cluster: {kind: cache, calls: [Redis_Node_1, Redis_Node_2]}
  Inventory_Service: {calls: [Inventory_DB, ElasticSearch_Index, Config_Service]}
  Payment_Gateway: {calls: [Stripe_API, Fraud_Detection_AI, Secrets_Vault]}
  Message_Queue: {kind: queue, runs: kafka, calls: [Kafka_Broker_Leader, Zookeeper_Ensemble]}
  Product_Catalog: {calls: [MongoDB_Cluster, Image_Optimizer, Config_Service]}
  Recommendation_Engine: {calls: [Spark_Job_Runner]}
  OAuth_Provider_External: {kind: external}
  Static_Assets_S3: {kind: storage}
  EBS_Volume_A: {kind: storage, runs: ebs}
  RDS_Proxy: {kind: database}
  Redis_Node_1: {kind: cache}
  Redis_Node_2: {kind: cache}
  Inventory_DB: {kind: database}
  ElasticSearch_Index: {kind: database, runs: elasticsearch}
  Stripe_API: {kind: external}
  Fraud_Detection_AI: {runs: python}
  Kafka_Broker_Leader: {kind: queue, runs: kafka}
  Zookeeper_Ensemble: {kind: queue, runs: zookeeper}
  MongoDB_Cluster: {kind: database, runs: mongodb}
  Image_Optimizer: {}
  Spark_Job_Runner: {runs: java}
  Secrets_Vault: {runs: go}
  Config_Service: {runs: go}
