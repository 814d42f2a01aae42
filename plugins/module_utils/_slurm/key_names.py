"""Every key that Slurm's parsers have known from 22.05 to 26.05, by the type of its value.

`Name@23.02` first appears in that release. Keys that were retired since are in retired.py too.
"""

from __future__ import annotations

SLURM = {
    "text": """
        AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost
        AccountingStorageHost AccountingStorageLoc AccountingStorageParameters AccountingStoragePass
        AccountingStorageTRES AccountingStorageType AccountingStorageUser AccountingStoreFlags
        AcctGatherEnergyType AcctGatherFilesystemType AcctGatherInfinibandType AcctGatherInterconnectType
        AcctGatherProfileType AuthAltParameters AuthAltTypes AuthInfo AuthType BackupAddr BackupController
        BcastExclude BcastParameters BurstBufferParameters BurstBufferType CertgenParameters@25.05
        CertgenType@25.05 CertmgrParameters@24.11 CertmgrType@24.11 CliFilterParameters@25.11
        CliFilterPlugins ClusterName CommunicationParameters ControlAddr ControlMachine CoreSpecPlugin
        CpuFreqDef CpuFreqGovernors CredType CryptoType DataParserParameters@24.11 DebugFlags
        DependencyParameters DownNodes EnforcePartLimits Epilog EpilogSlurmctld ExtSensorsType
        FederationParameters FrontendName GpuFreqDef GresTypes HashPlugin@24.05 HealthCheckNodeState
        HealthCheckProgram HttpParserType@25.11 Include InteractiveStepOptions JobAcctGatherFrequency
        JobAcctGatherParams JobAcctGatherType JobCompHost JobCompLoc JobCompParams JobCompPass
        JobCompPassScript@25.11 JobCompType JobCompUser JobContainerType JobCredentialPrivateKey
        JobCredentialPublicCertificate JobSubmitPlugins LaunchParameters LaunchType LicenseParameters@26.05
        Licenses LogTimeFormat MailDomain MailProg MCSParameters MCSPlugin MetricsAuthUsers@26.05
        MetricsParameters@26.05 MetricsType@25.11 MpiDefault MpiParams NamespaceType@25.11
        NodeFeaturesPlugins NodeName NodeSet PartitionName PluginDir PlugStackConfig PowerAction@26.05
        PowerParameters PowerPlugin PreemptExemptTime PreemptMode PreemptParameters@23.02 PreemptType
        PrEpParameters PrEpPlugins PriorityCalcPeriod PriorityDecayHalfLife PriorityFlags PriorityMaxAge
        PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityType
        PriorityUsageResetPeriod PriorityWeightTRES PrivateData ProctrackType Prolog PrologFlags
        PrologSlurmctld PropagateResourceLimits PropagateResourceLimitsExcept RebootProgram ReconfigFlags
        RequeueExit RequeueExitHold ResumeFailProgram ResumeProgram ResvEpilog ResvProlog RoutePlugin
        SallocDefaultCommand SbcastParameters SchedulerAuth SchedulerParameters SchedulerType
        ScronParameters SelectType SelectTypeParameters SlurmctldAddr SlurmctldDebug SlurmctldHost
        SlurmctldHttpAuthParameters@26.05 SlurmctldLogFile SlurmctldParameters SlurmctldPidFile
        SlurmctldPlugstack SlurmctldPort SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmctldSyslogDebug
        SlurmdDebug SlurmdHttpAuthParameters@26.05 SlurmdLogFile SlurmdParameters SlurmdPidFile
        SlurmdSpoolDir SlurmdSyslogDebug SlurmdUser SlurmSchedLogFile SlurmUser SrunEpilog SrunPortRange
        SrunProlog StateSaveLocation SuspendExcNodes SuspendExcParts SuspendExcStates@23.02 SuspendProgram
        SuspendTime SwitchParameters SwitchType TaskEpilog TaskPlugin TaskPluginParam TaskProlog
        TLSParameters@24.05 TLSType@24.05 TmpFS TopologyParam TopologyPlugin UnkillableStepProgram
        UrlParserType@25.11 X11Parameters
    """,
    "boolean": """
        AccountingStoreJobComment AllowSpecResourcesUsage DisableRootJobs PriorityFavorSmall TrackWCKey
        UsePAM
    """,
    "uint16": """
        AccountingStoragePort AcctGatherNodeFreq BatchStartTimeout CompleteWait EioTimeout
        EpilogTimeout@25.05 ExtSensorsFreq FairShareDampeningFactor FastSchedule GetEnvTimeout
        GroupUpdateForce GroupUpdateTime HealthCheckInterval HealthCheckTimeout@26.05 InactiveLimit
        JobFileAppend JobRequeue KillOnBadExit KillWait MaxTasksPerNode MessageTimeout OverTimeLimit
        PrologEpilogTimeout PrologTimeout@25.05 PropagatePrioProcess ResumeRate ResumeTimeout ResvOverRun
        ReturnToService SchedulerTimeSlice SlurmctldTimeout SlurmdTimeout SlurmSchedLogLevel SuspendRate
        SuspendTimeout TCPTimeout TreeWidth UnkillableStepTimeout VSizeFactor WaitTime
    """,
    "uint32": """
        EpilogMsgTime FirstJobId JobCompPort KeepAliveTime MaxArraySize MaxBatchRequeue@23.02 MaxDBDMsgs
        MaxJobCount MaxJobId MaxNodeCount MaxStepCount MinJobAge PriorityWeightAge PriorityWeightAssoc
        PriorityWeightFairshare PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS SlurmdPort
    """,
    "uint64": "DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode",
}

NODE = {
    "text": """
        BcastAddr CpuBind CPUSpecList Feature Features Gres GresConf@25.11 NodeAddr NodeHostname
        Parameters@25.11 Port Reason State SuspendTime@26.05 Topology@25.05 TRESWeights
    """,
    "uint16": """
        Boards CoreSpecCount CoresPerSocket CPUs Procs RestrictedCoresPerGPU@24.05 Sockets SocketsPerBoard
        ThreadsPerCore
    """,
    "uint32": "TmpDisk Weight",
    "uint64": "MemSpecLimit RealMemory",
}

PARTITION = {
    "text": """
        AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind DefaultTime DenyAccounts DenyQos
        Exclusive@26.05 MaxTime Nodes OverSubscribe OverTimeLimit PreemptMode QOS SelectTypeParameters
        Shared State SuspendTime Topology@25.05 TRESBillingWeights
    """,
    "boolean": """
        Default DisableRootJobs ExclusiveTopo@24.05 ExclusiveUser Hidden LLN PowerDownOnIdle@23.02 ReqResv
        RootOnly
    """,
    "uint16": "Priority PriorityJobFactor PriorityTier ResumeTimeout SuspendTimeout",
    "uint32": "GraceTime MaxCPUsPerNode MaxCPUsPerSocket@23.02 MaxNodes MinNodes",
    "uint64": "DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode",
}

GRES = {
    "text": "AutoDetect Cores Count CPUs File Files Flags Link Links MultipleFiles Name NodeName Type",
}

CGROUP = {
    "text": """
        AllowedDevicesFile CgroupMountpoint CgroupPlugin CgroupReleaseAgentDir CgroupSlice@25.11
        EnableExtraControllers@25.05 TaskAffinity
    """,
    "boolean": """
        CgroupAutomount CgroupJobIdPaths@26.05 ConstrainCores ConstrainDevices ConstrainKmemSpace
        ConstrainRAMSpace ConstrainSwapSpace EnableControllers@23.02 IgnoreSystemd IgnoreSystemdOnFailure
        MemoryLimitEnforcement RootOwnedCgroups@23.02 SignalChildrenProcesses@23.11
    """,
    "uint64": "MemorySwappiness MinKmemSpace MinRAMSpace SystemdTimeout@24.05",
    "float": """
        AllowedKmemSpace AllowedRAMSpace AllowedSwapSpace MaxKmemPercent MaxRAMPercent MaxSwapPercent
        MemoryLimitThreshold
    """,
}

ACCT_GATHER = {
    "text": """
        EnergyIPMIDriverDevice EnergyIPMIk_g EnergyIPMIPassword EnergyIPMIPowerSensors EnergyIPMIUsername
        EnergyIPMIVariable ProfileHDF5Default ProfileHDF5Dir ProfileInfluxDBDatabase ProfileInfluxDBDefault
        ProfileInfluxDBExtraTags@26.05 ProfileInfluxDBFlags@26.05 ProfileInfluxDBHost ProfileInfluxDBPass
        ProfileInfluxDBRTPolicy ProfileInfluxDBUser SysfsInterfaces
    """,
    "boolean": """
        EnergyIPMIAssumeBmcOwner EnergyIPMIBridgeSensors EnergyIPMICalcAdjustment EnergyIPMIDiscreteReading
        EnergyIPMIEntitySensorNames EnergyIPMIIgnoreNonInterpretableSensors EnergyIPMIIgnoreScanningDisabled
        EnergyIPMIInterpretOemData EnergyIPMIRereadSdrCache EnergyIPMISharedSensors EnergyXCCFake
    """,
    "uint32": """
        EnergyIPMIAuthenticationType EnergyIPMICipherSuiteId EnergyIPMIDisableAutoProbe
        EnergyIPMIDriverAddress EnergyIPMIDriverType EnergyIPMIFrequency EnergyIPMIk_g_len
        EnergyIPMIPrivilegeLevel EnergyIPMIProtocolVersion EnergyIPMIRegisterSpacing
        EnergyIPMIRetransmissionTimeout EnergyIPMISessionTimeout EnergyIPMITimeout EnergyIPMIWorkaroundFlags
        InfinibandOFEDPort InterconnectOFEDPort ProfileInfluxDBFrequency@25.11 ProfileInfluxDBTimeout@23.02
    """,
}

SLURMDBD = {
    "text": """
        ArchiveDir ArchiveScript AuthAltParameters AuthAltTypes AuthInfo AuthType CommunicationParameters
        DbdAddr DbdBackupHost DbdHost DebugFlags DebugLevel DebugLevelSyslog DefaultQOS HashPlugin@24.05
        LogFile LogTimeFormat MaxQueryTimeRange Parameters PidFile PluginDir PrivateData PurgeEventAfter
        PurgeJobAfter PurgeJobEnvAfter@26.05 PurgeJobScriptAfter@26.05 PurgeResvAfter PurgeStepAfter
        PurgeSuspendAfter PurgeTXNAfter PurgeUsageAfter SlurmUser StorageBackupHost StorageHost StorageLoc
        StorageParameters StoragePass StoragePassScript@25.11 StorageType StorageUser TLSParameters@24.05
        TLSType@24.05
    """,
    "boolean": """
        AllowNoDefAcct AllResourcesAbsolute@23.02 ArchiveEvents ArchiveJobEnv@26.05 ArchiveJobs
        ArchiveJobScript@26.05 ArchiveResvs ArchiveSteps ArchiveSuspend ArchiveTXN ArchiveUsage
        DisableArchiveCommands@25.11 DisableCoordDBD@24.05 DisableRollups@26.05 TrackSlurmctldDown
        TrackWCKey
    """,
    "uint16": "CommitDelay DbdPort MessageTimeout StoragePort TCPTimeout",
    "uint32": """
        JobPurge MaxPurgeLimit@25.11 PurgeEventMonths PurgeJobMonths PurgeStepMonths PurgeSuspendMonths
        PurgeTXNMonths PurgeUsageMonths StepPurge
    """,
}
