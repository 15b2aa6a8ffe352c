namespace PvsPortal
{
    using System;
    using System.Runtime.InteropServices;

    internal static class Privileges
    {
        const uint AdjustAndQuery = 0x28, Enabled = 2;
        static readonly IntPtr ThisProcess = new IntPtr(-1);
        static readonly string[] Needed =
        {
            "SeBackupPrivilege", "SeRestorePrivilege", "SeSecurityPrivilege",
        };

        // With these, any key or file opens whatever its permissions, and keeps its owner.
        public static void Enable()
        {
            IntPtr token;
            if (!Native.OpenProcessToken(ThisProcess, AdjustAndQuery, out token))
            {
                Surprise.OnError(Marshal.GetLastWin32Error(), "open this process's token");
            }
            try
            {
                foreach (string name in Needed)
                {
                    Surprise.Unless(TryEnable(token, name), "The account does not hold " + name
                        + " on this server. Make it a local administrator, or grant that right.");
                }
            }
            finally
            {
                Native.NtClose(token);
            }
        }

        static bool TryEnable(IntPtr token, string name)
        {
            var state = new TokenPrivilege { Count = 1, Attributes = Enabled };
            // AdjustTokenPrivileges succeeds for a privilege that is not held; the last error tells.
            return Native.LookupPrivilegeValueW(null, name, out state.Luid)
                && Native.AdjustTokenPrivileges(token, false, ref state, 0, IntPtr.Zero, IntPtr.Zero)
                && Marshal.GetLastWin32Error() == 0;
        }
    }
}
