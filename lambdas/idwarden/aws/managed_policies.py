"""The powers of AWS's managed policies, by name in lower case. `make generate` writes this file."""

POWERS: dict[str, tuple[str, ...]] = {
    "administratoraccess": ("administrator",),
    "administratoraccess-amplify": ("administrator",),
    "amazonquicksuiteaccesspolicy": ("?assumes arn:aws:iam::*:role/AmazonQuickSuiteAccessRole",),
    "amplifybackenddeployfullaccess": (
        "?assumes arn:aws:iam::*:role/cdk-*-deploy-role-*-*",
        "?assumes arn:aws:iam::*:role/cdk-*-file-publishing-role-*-*",
        "?assumes arn:aws:iam::*:role/cdk-*-image-publishing-role-*-*",
        "?assumes arn:aws:iam::*:role/cdk-*-lookup-role-*-*",
    ),
    "aws-ssm-diagnosisautomation-administrationrolepolicy": (
        "?assumes arn:aws:iam::*:role/AWS-SSM-DiagnosisExecutionRole*",
    ),
    "aws-ssm-diagnosisautomation-operationalaccountadministrationrolepolicy": (
        "?assumes arn:aws:iam::*:role/AWS-SSM-DiagnosisExecutionRole*",
    ),
    "aws-ssm-remediationautomation-administrationrolepolicy": (
        "?assumes arn:aws:iam::*:role/AWS-SSM-RemediationExecutionRole*",
    ),
    "aws-ssm-remediationautomation-operationalaccountadministrationrolepolicy": (
        "?assumes arn:aws:iam::*:role/AWS-SSM-RemediationExecutionRole*",
    ),
    "awscodapermissionsboundary": ("administrator",),
    "awscontroltowerservicerolepolicy": (
        "assumes arn:aws:iam::*:role/AWSControlTowerBlueprintAccess",
        "assumes arn:aws:iam::*:role/AWSControlTowerExecution",
    ),
    "awselasticdisasterrecoveryec2instancepolicy": (
        "?assumes arn:aws:iam::*:role/service-role/DRSCrossAccountAgentAuthorizedRole_*",
    ),
    "awselasticdisasterrecoveryrecoveryinstancepolicy": (
        "?assumes arn:aws:iam::*:role/service-role/DRSCrossAccountAgentAuthorizedRole_*",
    ),
    "awsmanagedaccountmanagementaccess": (
        "?assumes arn:*:iam::*:role/managed/AWSManagedAccountManagementAccessRole",
    ),
    "awsmanagedsettingsadminaccess": (
        "?assumes arn:aws:iam::*:role/managed/AWSManagedAdvancedFeaturesActivationRole",
    ),
    "awsmcpserviceactionsfullaccess": ("?administrator",),
    "awspartnercentralchannelmanagement": (
        "assumes arn:aws:iam::*:role/PartnerCentralChannelBillingTransferManagement",
        "assumes arn:aws:iam::*:role/PartnerCentralChannelBillingTransferReadOnly",
    ),
    "awspartnercentralfullaccess": (
        "assumes arn:aws:iam::*:role/PartnerCentralChannelBillingTransferManagement",
        "assumes arn:aws:iam::*:role/PartnerCentralChannelBillingTransferReadOnly",
    ),
    "awsssomasteraccountadministrator": ("assigns",),
    "awsssomemberaccountadministrator": ("assigns",),
    "awstransformnetworkmigrationagentpolicy": (
        "?assumes arn:aws:iam::*:role/AWSTransformNetworkMigrationAgentSharingRole_*",
    ),
    "awstransformservermigrationagentpolicy": ("?assumes arn:aws:iam::*:role/AWSTransformRehostSharingRole_*",),
    "ec2imagebuilderexecutionpolicy": ("assumes arn:aws:iam::*:role/EC2ImageBuilderDistributionCrossAccountRole",),
    "iamfullaccess": ("administrator",),
    "poweruseraccess": ("assigns", "assumes *"),
    "sagemakerstudioadminiamdefaultexecutionpolicy": ("assumes *",),
    "sagemakerstudioadminiampermissiveexecutionpolicy": ("assumes *",),
    "sagemakerstudioemrcontainerssystemnamespacerolepolicy": (
        "?assumes arn:aws:iam::*:role/*",
        "?assumes arn:aws:iam::*:role/datazone_usr_role_*",
    ),
    "sagemakerstudioemrinstancerolepolicy": ("?assumes *", "?assumes arn:aws:iam::*:role/*"),
    "sagemakerstudioprojectuserrolepermissionsboundary": ("?assumes *",),
    "sagemakerstudioprojectuserrolepolicy": ("?assumes *",),
    "sagemakerstudiouseriamdefaultexecutionpolicy": ("assumes *",),
    "sagemakerstudiouseriampermissiveexecutionpolicy": ("assumes *",),
}
